import * as fs from "node:fs"
import { hostname } from "node:os"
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
import type { Home } from "../host/home.ts"
import { Processes } from "../host/processes.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Attempt, Executor } from "./attempt.ts"
import type { Report } from "./card.ts"
import { kanbanPath } from "./database.ts"
import { oneAtATime } from "./one-at-a-time.ts"
import { openCardWorkspace } from "./workspace.ts"

/** Time for a worker to end its own tools and write its result. */
const GRACE_MS = 5000

const isResult = Schema.is(ResultEvent)

export const logPath = (home: Home, card: string, run: number): string => kanbanPath(home, "logs", card, `${run}.jsonl`)

const outcomeOf = ({ exit_code, failure }: ResultEvent, wasStopped: boolean): Report["outcome"] => {
  if (exit_code === EXIT.done) return "done"
  if (exit_code === EXIT.requeue) return "requeued"
  if (exit_code === EXIT.interrupted && wasStopped) return "stopped"
  return failure?.type === "InitFailed" || failure?.reason === "gave_up" ? "blocked" : "failed"
}

/** A worker's last line is all that it reports. */
const readReport = (log: string, status: string, wasStopped: boolean): Report => {
  const stream = fs.readFileSync(log)
  const result = parseJson(stream.toString("utf8", stream.lastIndexOf("\n", -2) + 1))
  if (!isResult(result)) {
    const lastWords = oneLine(lastCodePoints(fs.readFileSync(`${log}.err`, "utf8"), 300), 300)
    return {
      outcome: wasStopped ? "stopped" : "failed",
      text: `The worker ended (${status}) without a result. ${lastWords}`.trim(),
    }
  }
  const { exit_code, session_id, failure, tokens } = result
  const text = result.error ?? result.text
  return {
    outcome: outcomeOf(result, wasStopped),
    text,
    exit_code,
    retry_after_ms: failure?.retry_after_ms,
    session_id,
    tokens: tokens.total,
  }
}

const workerArgs = ({ assignee, verify, max_runtime_seconds }: Attempt): Array<string> => [
  ...["chat", "--query-file", "-", "--format", "stream-json", "--source", "kanban"],
  ...(assignee === null ? [] : [`--profile=${assignee}`]),
  ...(verify === null ? [] : [`--verify=${verify}`]),
  ...(max_runtime_seconds === null ? [] : [`--run-budget=${max_runtime_seconds}`]),
]

const runWorker = Effect.fnUntraced(function* (
  home: Home,
  attempt: Attempt,
  cwd: string,
  stop: Effect.Effect<void>,
): Effect.fn.Return<Report, SystemError, Processes> {
  const { spawn } = yield* Processes
  const log = logPath(home, attempt.id, attempt.run)
  const env = {
    ...withoutGitLocation(process.env),
    HERMES_HOME: home.path,
    HERMES_KANBAN_TASK: attempt.id,
    HERMES_KANBAN_DB: undefined,
  }
  const launch = { command: process.execPath, args: [process.argv[1] ?? "", ...workerArgs(attempt)], cwd, env }
  const worker = yield* Effect.acquireUseRelease(
    trying(systemError, () => {
      makePrivateFolder(dirname(log))
      return [log, `${log}.err`].map((path) => fs.openSync(path, "w", 0o600))
    }),
    (files) => spawn(launch, ["pipe", ...files]),
    (files) => Effect.sync(() => files.map((file) => fs.closeSync(file))),
  )
  worker.process.stdin?.end(attempt.query)
  // The worker keeps its own time budget; this is for one that has hung.
  const overtime =
    attempt.max_runtime_seconds === null ? Effect.never : Effect.sleep(attempt.max_runtime_seconds * 1000 + GRACE_MS)
  const cause = yield* Effect.raceAll([
    Effect.as(worker.exited, "exit"),
    Effect.as(stop, "stop"),
    Effect.as(overtime, "overtime"),
  ])
  if (cause !== "exit") {
    // The worker alone, at first: it passes the signal on, and a second TERM would cut its tools' clean-up short.
    worker.process.kill("SIGTERM")
    yield* Effect.timeoutOption(worker.exited, GRACE_MS)
    yield* worker.terminate(0)
  }
  const { code, signal } = yield* worker.exited
  return yield* trying(systemError, () => readReport(log, signal ?? `exit ${code}`, cause === "stop"))
})

/** Runs each attempt as a child process, which ends with this one, however this one ends. */
export const localExecutor = (home: Home): Effect.Effect<Executor, never, Processes> =>
  Effect.map(Processes, (processes) => ({
    name: "local",
    isDurable: false,
    execute: oneAtATime((attempt, stop) => {
      const unlessStopped = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A | undefined, E, R> =>
        Effect.raceFirst(work, Effect.as(stop, undefined))
      // A remote may be back soon; a folder or a repository that isn't there needs a person.
      const outcome = attempt.workspace.startsWith("git:") ? "failed" : "blocked"
      return Effect.gen(function* () {
        const stopped: Report = { outcome: "stopped", text: "The attempt was stopped." }
        const workspace = yield* unlessStopped(openCardWorkspace(home, attempt))
        if (!workspace) return stopped
        const report = yield* runWorker(home, attempt, workspace.path, stop)
        const branch = report.outcome === "stopped" ? undefined : yield* workspace.handBack
        return { ...report, workspace_path: workspace.path, branch }
      }).pipe(
        Effect.catchAll(({ message }) =>
          Effect.succeed<Report>({ outcome, text: `The workspace failed: ${message.replace(/\/\/[^/\s]*@/g, "//")}` }),
        ),
        Effect.map((report) => ({ ...report, host: hostname() })),
        Effect.provideService(Processes, processes),
      )
    }),
  }))
