import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"
import { EXIT } from "../domain/failure.ts"
import { parseJson } from "../domain/json.ts"
import { lastCodePoints, oneLine } from "../domain/text.ts"
import { ResultEvent } from "../domain/wire.ts"
import { makePrivateFolder } from "../host/files.ts"
import type { Env } from "../host/host.ts"
import { Processes } from "../host/processes.ts"
import type { Attempt, AttemptControl } from "./attempt.ts"
import type { AttemptReport } from "./card.ts"

/** Time for a worker to end its own tools and write its result. */
const GRACE_MS = 5000

const isResult = Schema.is(ResultEvent)

export interface WorkerLaunch {
  readonly cwd: string
  readonly env: Env
  readonly profile: string
  readonly query: string
  /** Config keys, each as `KEY=VALUE`. */
  readonly set: ReadonlyArray<string>
}

export interface WorkerExit {
  readonly report: AttemptReport
  readonly result: ResultEvent | undefined
}

const outcomeOf = ({ exit_code, failure }: ResultEvent, wasStopped: boolean): AttemptReport["outcome"] => {
  if (exit_code === EXIT.done) return "done"
  if (exit_code === EXIT.requeue) return "requeued"
  if (exit_code === EXIT.interrupted && wasStopped) return "stopped"
  return failure?.type === "InitFailed" || failure?.reason === "gave_up" ? "blocked" : "failed"
}

/** A worker's last line is all that it reports. */
const readExit = (log: string, status: string, wasStopped: boolean): WorkerExit => {
  const stream = fs.readFileSync(log)
  const result = parseJson(stream.toString("utf8", stream.lastIndexOf("\n", -2) + 1))
  if (!isResult(result)) {
    const lastWords = oneLine(lastCodePoints(fs.readFileSync(`${log}.err`, "utf8"), 300), 300)
    const text = `The worker ended (${status}) without a result. ${lastWords}`.trim()
    return { result: undefined, report: { outcome: wasStopped ? "stopped" : "failed", text } }
  }
  const { exit_code, session_id, failure, tokens, cost_usd } = result
  const report = {
    outcome: outcomeOf(result, wasStopped),
    text: result.error ?? result.text,
    exit_code,
    retry_after_ms: failure?.retry_after_ms,
    session_id,
    tokens: tokens.total,
    cost_usd,
  }
  return { result, report }
}

const argsOf = ({ verify, max_runtime_seconds }: Attempt, { profile, set }: WorkerLaunch): Array<string> => [
  ...["chat", "--query-file", "-", "--format", "stream-json", "--source", "kanban", `--profile=${profile}`],
  ...set.map((assignment) => `--set=${assignment}`),
  ...(verify === null ? [] : [`--verify=${verify}`]),
  ...(max_runtime_seconds === null ? [] : [`--run-budget=${max_runtime_seconds}`]),
]

/** An ordinary stream-json run, as a child process, which ends with this one, however this one ends. */
export const runWorker = Effect.fnUntraced(function* (
  attempt: Attempt,
  launch: WorkerLaunch,
  { log, stop }: AttemptControl,
): Effect.fn.Return<WorkerExit, SystemError, Processes> {
  const { spawn } = yield* Processes
  const { cwd, env } = launch
  const args = [process.argv[1] ?? "", ...argsOf(attempt, launch)]
  const worker = yield* Effect.acquireUseRelease(
    trying(systemError, () => {
      makePrivateFolder(dirname(log))
      return [log, `${log}.err`].map((path) => fs.openSync(path, "w", 0o600))
    }),
    (files) => spawn({ command: process.execPath, args, cwd, env }, ["pipe", ...files]),
    (files) => Effect.sync(() => files.map((file) => fs.closeSync(file))),
  )
  worker.process.stdin?.end(launch.query)
  // The worker keeps its own time budget; this is for one that has hung.
  const limit = attempt.max_runtime_seconds
  const cause = yield* Effect.raceAll([
    Effect.as(worker.exited, "exit"),
    Effect.as(stop.await, "stop"),
    ...(limit === null ? [] : [Effect.as(Effect.sleep(limit * 1000 + GRACE_MS), "overtime")]),
  ])
  if (cause !== "exit") {
    // The worker alone, at first: it passes the signal on, and a second TERM would cut its tools' clean-up short.
    worker.process.kill("SIGTERM")
    yield* Effect.timeoutOption(worker.exited, GRACE_MS)
    yield* worker.terminate(0)
  }
  const { code, signal } = yield* worker.exited
  return yield* trying(systemError, () => readExit(log, signal ?? `exit ${code}`, cause === "stop"))
})
