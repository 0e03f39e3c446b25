import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Cancellation } from "../domain/cancellation.ts"
import type { SystemError } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import type { Worktree } from "./worktrees/record.ts"

/** The folder that a session works in. */
export interface Workspace {
  readonly cwd: string
  /** What children get. */
  readonly env: Env
  readonly worktree: Worktree | undefined
  /** Emits what has changed since the turn began, as facts. */
  readonly reportChanges: Effect.Effect<void, never, Events | Processes | Cancellation>
  /** The same changes now, as a patch that is neither masked nor cut; `undefined` outside a git repository. */
  readonly diff: Effect.Effect<string | undefined, SystemError, Processes>
}

export const Workspace = Context.GenericTag<Workspace>("Workspace")
