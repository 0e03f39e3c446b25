import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Cancellation } from "../domain/cancellation.ts"
import type { Events } from "../domain/events.ts"
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import type { Changes } from "./changes/changes.ts"
import type { GitEffect } from "./git.ts"
import type { Worktree } from "./worktrees/record.ts"

/** The folder that a session works in. */
export interface Workspace extends Tracking {
  readonly cwd: string
  /** What children get. */
  readonly env: Env
  readonly worktree: Worktree | undefined
}

export interface Tracking {
  /** Outside a git repository there is none, unless a gate needs it. */
  readonly changes: Changes | undefined
  /** To be run before anything that may change a file. Only a turn's first call costs anything. */
  readonly beforeWrite: Effect.Effect<void, never, Processes>
  /** Emits what has changed since the turn began, as facts, and so ends the turn. */
  readonly reportChanges: Effect.Effect<void, never, Events | Processes | Cancellation>
  /** The same changes now, as a patch that is neither masked nor cut; `undefined` outside a git repository. */
  readonly diff: GitEffect<string | undefined>
  /** The like, since the session began. */
  readonly sessionDiff: GitEffect<string | undefined>
}

export const Workspace = Context.GenericTag<Workspace>("Workspace")
