import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Backend } from "../backend/backend.ts"
import { Capture } from "../backend/capture.ts"
import { Masker } from "../config/mask.ts"
import { Settings } from "../config/settings.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import type { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import { Hooks } from "../hooks/hooks.ts"
import { Host } from "../host/host.ts"
import { Processes } from "../host/processes.ts"
import type { ToolContext } from "../tools/context.ts"
import type { TurnServices } from "../tools/tool.ts"
import type { Tooling } from "../tools/toolbox.ts"
import type { Gate } from "../turn/gates/gate.ts"
import { Workspace } from "../workspace/workspace.ts"
import { Models } from "./open-models.ts"
import { SkillChoice } from "./open-skills.ts"
import type { Task } from "./options.ts"
import { SessionOptions } from "./options.ts"
import { StoredSession } from "./stored-session.ts"

/** Runs before each turn's first model call, in the turn's scope. What it gives follows the task. */
export type Briefing = (task: Task) => Effect.Effect<string | undefined, Failure, TurnServices | Scope.Scope>

/** What a session works with. */
export interface Toolkit extends Tooling {
  readonly gates: ReadonlyArray<Gate>
  readonly briefings: ReadonlyArray<Briefing>
  /** For the system prompt. */
  readonly remarks: ReadonlyArray<string>
}

/** What is open by the time that a session gathers its toolkit. All of it lasts as long as the session. */
export type SessionServices =
  | Host
  | SessionOptions
  | Settings
  | Masker
  | StoredSession
  | Processes
  | Models
  | Workspace
  | SkillChoice
  | Hooks
  | Backend

/** `Events` takes facts and warnings here. A tool or a gate must use its own turn's. */
export type SetUp<A> = Effect.Effect<A, Failure, SessionServices | Events | Cancellation | Scope.Scope>

export interface Contribution extends Partial<Toolkit> {
  /** For `doctor`. */
  readonly summary?: string | undefined
}

/** A feature that a run doesn't use gives nothing, and loads nothing. */
export type Feature = SetUp<Contribution>

/** Lets a front end change what a session works with. */
export type Extension = (toolkit: Toolkit) => SetUp<Toolkit>

export const toolkitOf = (parts: ReadonlyArray<Partial<Toolkit>>): Toolkit => ({
  tools: parts.flatMap((part) => part.tools ?? []),
  guards: parts.flatMap((part) => part.guards ?? []),
  recorders: parts.flatMap((part) => part.recorders ?? []),
  gates: parts.flatMap((part) => part.gates ?? []),
  briefings: parts.flatMap((part) => part.briefings ?? []),
  remarks: parts.flatMap((part) => part.remarks ?? []),
})

export const toolContext: Effect.Effect<ToolContext, never, Backend | Masker | StoredSession> = Effect.map(
  services(Backend, Masker, StoredSession),
  ([backend, masker, { newOutputFile }]) => ({
    ...backend,
    masker,
    newCapture: () => new Capture(masker, newOutputFile),
  }),
)

/** The session's services alone, for work that runs later, in a turn with events and a scope of its own. */
export const sessionServices: Effect.Effect<Context.Context<SessionServices>, never, SessionServices> = Effect.map(
  Effect.context<SessionServices>(),
  Context.pick(
    Host,
    SessionOptions,
    Settings,
    Masker,
    StoredSession,
    Processes,
    Models,
    Workspace,
    SkillChoice,
    Hooks,
    Backend,
  ),
)
