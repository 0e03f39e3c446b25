import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Settings } from "../config/settings.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import type { Events } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { exec } from "../host/exec.ts"
import { resolvePath } from "../host/host.ts"
import { Processes } from "../host/processes.ts"
import type { Backend, BackendRequest } from "./backend.ts"
import { confinedFiles, hostFiles } from "./files.ts"
import { localShells } from "./shell.ts"
import { checkShell } from "./shell-check.ts"
import { makeStarter } from "./starter.ts"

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
  const { mode = "off", network = false, writable = [] } = config.sandbox ?? {}
  const { cwd, env } = request
  if (request.runsCommands) yield* checkShell(env, host.tempFolder)
  const place = { cwd, resolve: (path: string) => resolvePath(host, cwd, path) }
  if (mode !== "off") {
    const { openSandbox } = yield* Effect.promise(() => import("./sandbox.ts"))
    const sandbox = yield* openSandbox({ ...request, mode, network, writable, home, host })
    return {
      ...place,
      ...sandbox,
      files: confinedFiles(sandbox, cwd),
      canWrite: mode !== "read-only",
      hasNetwork: network,
    }
  }
  const start = yield* makeStarter(localShells(yield* Processes, env), env)
  return {
    ...place,
    files: hostFiles,
    startCommand: (launch, onOutput) => start({ ...launch, role: "command", onOutput }),
    exec: (launch, options) => exec({ ...launch, env }, options),
    canWrite: true,
    hasNetwork: true,
    remark: undefined,
  }
})
