import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import { dispatch } from "./cli/dispatch.ts"
import { Cancellation, makeCancellation, withGrace } from "./domain/cancellation.ts"
import { defect, EXIT, Interrupted } from "./domain/failure.ts"
import { Host, makeHost } from "./host/host.ts"
import { ownRuntime } from "./host/runtime.ts"
import { flushDiagnostics, hasPendingDiagnostics } from "./sinks/stdio.ts"

// Not `NodeRuntime.runMain`: that exits 0 on a signal, dies on a second one, and doesn't flush its output.

const SIGNALS = { SIGINT: "sigint", SIGTERM: "sigterm", SIGHUP: "sighup" } as const
const STALLED_STDERR_MS = 200

const cancellation = makeCancellation()
for (const [signal, reason] of Object.entries(SIGNALS))
  process.on(signal, () => cancellation.cancel(new Interrupted({ reason, message: `Interrupted by ${signal}.` })))
process.on("uncaughtException", (error) => cancellation.cancel(defect(error)))

/** A shell goes on with its loop after Ctrl-C unless the program dies by the signal itself. */
const dieBySigint = (): void => {
  process.removeAllListeners("SIGINT")
  process.kill(process.pid, "SIGINT")
}

/** A deleted folder has no path. It gets one that doesn't exist, so only what needs the folder fails, and says why. */
const workingFolder = Effect.orElseSucceed(
  Effect.try(() => process.cwd()),
  () => "/(a deleted folder)",
)

const main = Effect.gen(function* () {
  if (process.pid === 1) {
    const { runUnderReaper } = yield* Effect.promise(() => import("./host/reaper.ts"))
    const status = cancellation.reason() ? undefined : yield* runUnderReaper(Object.keys(SIGNALS), process.env)
    if (status !== undefined) process.exit(status)
  }
  const { code, isForPrograms } = yield* dispatch(process.argv.slice(2))
  if (hasPendingDiagnostics()) yield* withGrace(flushDiagnostics, STALLED_STDERR_MS)
  const isCtrlC = code === EXIT.interrupted && cancellation.reason()?.reason === "sigint"
  if (isCtrlC && !isForPrograms && [0, 1, 2].some(isatty)) dieBySigint()
  process.exit(code)
})

Runtime.runFork(
  ownRuntime,
  main.pipe(
    Effect.provideService(Cancellation, cancellation),
    Effect.provideServiceEffect(
      Host,
      Effect.map(workingFolder, (cwd) => makeHost(process.env, cwd)),
    ),
  ),
)
