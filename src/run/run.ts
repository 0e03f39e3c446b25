import * as Effect from "effect/Effect"
import { Events } from "../domain/events.ts"
import type { Interrupts } from "../domain/interrupts.ts"
import { makeProcesses, Processes } from "../process/processes.ts"
import type { EventSink } from "../sinks/sink.ts"
import { openReport } from "./report.ts"
import type { RunRequest } from "./request.ts"
import type { Result } from "./result.ts"
import { setUpAndWork } from "./set-up.ts"

/**
 * One run, from settings to result. The scope owns all that the run opens: processes, connections, the worktree, MCP
 * servers. The finalizer around it writes the `result` once they have closed, however the run ended.
 */
export const run = Effect.fnUntraced(function* (
  request: RunRequest,
  sink: EventSink,
): Effect.fn.Return<Result, never, Interrupts> {
  const report = yield* openReport(request, sink)
  yield* Effect.raceFirst(report.stopped, setUpAndWork(request, report)).pipe(
    Effect.provideServiceEffect(Processes, makeProcesses),
    Effect.provideService(Events, report.events),
    Effect.scoped,
    Effect.onExit(report.conclude),
    Effect.exit,
  )
  return yield* report.result
})
