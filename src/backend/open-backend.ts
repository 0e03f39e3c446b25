import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import type * as Scope from "effect/Scope"
import { Settings } from "../config/settings.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import type { Events } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { exec } from "../host/exec.ts"
import type { Env } from "../host/host.ts"
import { resolvePath } from "../host/host.ts"
import { Processes } from "../host/processes.ts"
import type { Backend } from "./backend.ts"
import { confinedFiles, hostFiles } from "./files.ts"
import type { Confine } from "./sandbox.ts"
import { localShells } from "./shell.ts"
import { checkShell } from "./shell-check.ts"
import { makeStarter } from "./starter.ts"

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

/** The backend that the config asks for. Isolation that we can't give is refused, never ignored. */
export const openBackend = Effect.fnUntraced(function* (
  request: BackendRequest,
): Effect.fn.Return<Backend, InitFailed, Settings | Processes | Events | Cancellation | Scope.Scope> {
  const { config, home, host } = yield* Settings
  const { backend = "local" } = config.terminal ?? {}
  if (backend !== "local")
    return yield* badConfig(
      `terminal.backend is "${backend}", but commands only run locally. Set it to local, and use --sandbox to confine them.`,
    )
  const { mode = "off", network = false } = config.sandbox ?? {}
  const { cwd } = request
  if (request.runsCommands) yield* checkShell(request.env, host.tempFolder)
  const sandbox =
    mode === "off"
      ? undefined
      : yield* (yield* Effect.promise(() => import("./sandbox.ts"))).openSandbox({
          ...request,
          mode,
          network,
          home,
          host,
        })
  const env = sandbox?.env ?? request.env
  const confine: Confine = sandbox?.confine ?? identity
  const start = yield* makeStarter(localShells(yield* Processes, env), env)
  return {
    cwd,
    resolve: (path) => resolvePath(host, cwd, path),
    files: sandbox ? confinedFiles(sandbox, cwd) : hostFiles,
    startCommand: (launch, onOutput) => start({ ...confine(launch), role: "command", onOutput }),
    exec: (launch, options) => exec(confine({ ...launch, env }), options),
    canWrite: mode !== "read-only",
    hasNetwork: mode === "off" || network,
    remark: sandbox && `Tools run in a ${mode} sandbox, ${network ? "with" : "without"} network access.`,
  }
})
