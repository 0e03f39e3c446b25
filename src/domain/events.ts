import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Failure } from "./failure.ts"
import type { AssistantMessage, Image, ToolCall, UserMessage } from "./message.ts"
import type { Tally } from "./tally.ts"
import type { Usage } from "./usage.ts"
import type { Result } from "./wire.ts"

export interface FileEdit {
  readonly path: string
  readonly before: string
  readonly after: string
}

export interface ToolResult {
  readonly call: ToolCall
  /** Masked, and cut to what the model gets. */
  readonly output: string
  /** Where the whole output is, if it was cut. */
  readonly outputFile?: string | undefined
  readonly isError: boolean
  readonly durationMs: number
  /** The policy rule that stopped the call. */
  readonly denial?: string | undefined
  readonly edit?: FileEdit | undefined
  readonly images?: ReadonlyArray<Image> | undefined
}

export interface RunIdentity {
  readonly sessionId: string
  readonly model: string
  readonly provider: string
  readonly cwd: string
  readonly query?: string | undefined
}

/** What set-up, the gates and the workspace find out. A later word on a fact replaces the earlier. */
export interface Facts
  extends RunIdentity,
    Pick<Result, "replayed" | "changed_files" | "diff" | "checks" | "changed_tests" | "worktree" | "structured"> {
  /** Whether the caller can requeue, and so gets 75. */
  readonly requeues: boolean
}

/** A child session at work inside a call. */
export interface SubAgent {
  readonly parentCallId: string
  /** Tells it from its siblings, and is the same when the run is replayed. */
  readonly key: string
}

/** What happens in a run. The session record and the sinks each take what they need; `wire.ts` is the public form. */
export type RunEvent = OwnEvent & { readonly by?: SubAgent | undefined }

type OwnEvent =
  | { readonly _tag: "Learned"; readonly facts: Partial<Facts> }
  | ({ readonly _tag: "Started" } & RunIdentity)
  | { readonly _tag: "Said"; readonly message: UserMessage }
  | { readonly _tag: "Text"; readonly text: string }
  | { readonly _tag: "Spent"; readonly usage: Usage; readonly costUsd: number | undefined }
  | { readonly _tag: "Replied"; readonly message: AssistantMessage; readonly finished: boolean }
  | { readonly _tag: "ToolStarted"; readonly call: ToolCall }
  | ({ readonly _tag: "ToolFinished" } & ToolResult)
  | ({ readonly _tag: "Retrying"; readonly attempt: number; readonly delayMs: number } & Setback)
  | ({ readonly _tag: "FellBack"; readonly model: string; readonly provider: string } & Setback)
  | { readonly _tag: "Compacted"; readonly summary: string; readonly kept: number }
  | { readonly _tag: "Warned"; readonly message: string }
  | { readonly _tag: "Ended"; readonly result: Result }

/** A failed attempt at a model call, and how many code points of text it had streamed. */
export interface Setback {
  readonly reason: Failure["reason"]
  readonly error: string
  readonly discardChars: number
}

export class Events extends Context.Tag("Events")<
  Events,
  {
    /** Never waits, so it is safe in a finalizer and cheap on the hot path. */
    readonly emit: (event: RunEvent) => void
    /** Waits until all that was emitted is stored and written. This is how a slow reader slows the run. */
    readonly delivered: Effect.Effect<void, Failure>
    readonly tally: Readonly<Tally>
    readonly startedAt: number
  }
>() {}

export const learn = (facts: Partial<Facts>): Effect.Effect<void, never, Events> =>
  Effect.map(Events, ({ emit }) => emit({ _tag: "Learned", facts }))

export const warn = (message: string): Effect.Effect<void, never, Events> =>
  Effect.map(Events, ({ emit }) => emit({ _tag: "Warned", message }))

/** Runs `work` with each of its events passed through `change` on the way out. */
export const mapEvents = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  change: (event: RunEvent) => RunEvent | undefined,
): Effect.Effect<A, E, R | Events> =>
  Effect.updateService(work, Events, (events) => ({
    ...events,
    emit: (event) => {
      const changed = change(event)
      if (changed) events.emit(changed)
    },
  }))
