import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { SystemError } from "../domain/errors.ts"
import type { ExecOptions, Finished } from "../host/exec.ts"
import type { Env } from "../host/host.ts"
import type { Launch, Processes } from "../host/processes.ts"
import type { Files } from "./files.ts"
import type { StartCommand } from "./starter.ts"

export interface BackendRequest {
  readonly cwd: string
  readonly env: Env
  /** The folder that the session was started for. It differs from `cwd` in a worktree. */
  readonly folder: string
  /** What must stay visible in a sandbox, even though it lies in a hidden place. */
  readonly readable: ReadonlyArray<string>
  /** What a sandbox must not be able to change, even inside a folder that it may write. */
  readonly protectedPaths: ReadonlyArray<string>
  /** Whether there is a `terminal` tool or a check. If so, a machine on which no command could run is refused. */
  readonly runsCommands?: boolean
}

/** Where commands and file access happen: on this machine, or in the sandbox. */
export interface Backend {
  readonly cwd: string
  /** The absolute form of a path as the model writes it. */
  readonly resolve: (path: string) => string
  readonly files: Files
  readonly startCommand: StartCommand
  /** Runs a helper program to its end. */
  readonly exec: (launch: Omit<Launch, "env">, options?: ExecOptions) => Effect.Effect<Finished, SystemError, Processes>
  readonly canWrite: boolean
  readonly hasNetwork: boolean
  /** What the model is told of the sandbox, if there is one. */
  readonly remark: string | undefined
}

export const Backend = Context.GenericTag<Backend>("Backend")
