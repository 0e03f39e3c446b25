import * as Effect from "effect/Effect"
import { Cancellation } from "../domain/cancellation.ts"
import { trying } from "../domain/errors.ts"
import { Host } from "../host/host.ts"
import type { SessionOptions, Task } from "../session/options.ts"
import { type Job, run } from "../session/run.ts"
import type { Output } from "../sinks/open-sink.ts"
import { openSink } from "../sinks/open-sink.ts"
import { diagnose } from "../sinks/stdio.ts"
import type { Outcome } from "./command.ts"
import { deliver } from "./deliver.ts"

/** Exports the spans of `work`, if the environment names a collector. */
export const maybeTraced = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Host> =>
  Effect.flatMap(Host, ({ env }) =>
    env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT
      ? Effect.flatMap(
          Effect.promise(() => import("./tracing.ts")),
          ({ withTracing }) => withTracing(work, env),
        )
      : work,
  )

/** Runs one turn to the end, and gives the process its status. */
export const oneShot = Effect.fnUntraced(function* (
  given: SessionOptions,
  task: Task,
  output: Output & { readonly usageFile: string | undefined },
  job?: Job,
): Effect.fn.Return<Outcome, never, Host | Cancellation> {
  const worker =
    given.card === undefined
      ? undefined
      : yield* (yield* Effect.promise(() => import("../kanban/as-worker.ts"))).asWorker(given, given.card)
  const turn = run(yield* Host, worker?.options ?? given, task, yield* Cancellation, job)
  const { result, code, error } = yield* maybeTraced(deliver(turn, yield* Effect.promise(() => openSink(output))))
  if (worker) yield* worker.remember(result)
  const { usageFile } = output
  if (usageFile !== undefined) {
    const { writeUsageFile } = yield* Effect.promise(() => import("./usage-file.ts"))
    yield* Effect.ignore(
      trying(
        (why) => diagnose(`warning: Can't write ${usageFile}: ${why}.`),
        () => writeUsageFile(usageFile, result, turn.facts()),
      ),
    )
  }
  if (error) diagnose(`hermes: ${error}`)
  if (result.worktree && output.format === "quiet")
    diagnose(`worktree: ${result.worktree.path} (${result.worktree.branch})`)
  diagnose(`session_id: ${result.session_id}`)
  if (worker && output.format !== "stream-json") diagnose(`\n[kanban-worker-exit] rc=${code}`)
  return { code, isForPrograms: output.format === "stream-json" }
})
