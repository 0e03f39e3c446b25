import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Events } from "../domain/events.ts"
import type { Processes } from "../host/processes.ts"

export const HOOK_EVENTS = [
  "pre_tool_call",
  "post_tool_call",
  "pre_llm_call",
  "pre_verify",
  "on_session_start",
  "on_session_end",
  "subagent_stop",
] as const
export type HookEvent = (typeof HOOK_EVENTS)[number]

export interface Hook {
  readonly event: HookEvent
  /** As the config has it, which is what consent is given to. */
  readonly command: string
  readonly words: ReadonlyArray<string>
  readonly matcher: RegExp | undefined
  readonly seconds: number
}

export interface HookPayload {
  readonly tool?: { readonly name: string; readonly input: unknown }
  readonly extra: Readonly<Record<string, unknown>>
}

export interface HookAnswer {
  /** Why the call must not run, or the agent must keep working. */
  readonly objection?: string | undefined
  /** For the model. */
  readonly context?: string | undefined
}

/** The hooks that may run in a session. */
export interface Hooks {
  readonly list: ReadonlyArray<Hook>
  /** The files that they name, which a sandbox must keep as they are. */
  readonly scripts: ReadonlyArray<string>
  /** Runs an event's hooks in order, up to the first objection. */
  readonly fire: (event: HookEvent, payload: HookPayload) => Effect.Effect<HookAnswer, never, Events | Processes>
}

export const Hooks = Context.GenericTag<Hooks>("Hooks")

export const NO_HOOKS: Hooks = { list: [], scripts: [], fire: () => Effect.succeed({}) }
