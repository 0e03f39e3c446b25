import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { dispatch } from "./cli/dispatch.ts"
import { defect, EXIT, Interrupted } from "./domain/failure.ts"
import { Interrupts, makeInterrupts, withGrace } from "./domain/interrupts.ts"
import { flushDiagnostics, hasPendingDiagnostics } from "./sinks/stdio.ts"

// Not `NodeRuntime.runMain`: that exits 0 on a signal, dies on a second one, and doesn't flush its output.

const SIGNALS = { SIGINT: "sigint", SIGTERM: "sigterm", SIGHUP: "sighup" } as const
const STALLED_STDERR_MS = 200

const interrupts = makeInterrupts()
for (const [signal, reason] of Object.entries(SIGNALS))
  process.on(signal, () => interrupts.raise(new Interrupted({ reason, message: `Interrupted by ${signal}.` })))
process.on("uncaughtException", (error) => interrupts.raise(defect(error)))

/** A shell goes on with its loop after Ctrl-C unless the program dies by the signal itself. */
const dieBySigint = (): void => {
  process.removeAllListeners("SIGINT")
  process.kill(process.pid, "SIGINT")
}

const main = Effect.gen(function* () {
  const { code, isForPrograms } = yield* dispatch(process.argv.slice(2))
  if (hasPendingDiagnostics()) yield* withGrace(flushDiagnostics, STALLED_STDERR_MS)
  const isCtrlC = code === EXIT.interrupted && interrupts.received()?.reason === "sigint"
  if (isCtrlC && !isForPrograms && [0, 1, 2].some(isatty)) dieBySigint()
  process.exit(code)
})

Effect.runFork(Effect.provideService(main, Interrupts, interrupts))
