import { hostname } from "node:os"
import { type Job, Worker } from "bullmq"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { Cancellation } from "../../domain/cancellation.ts"
import type { Attempt, Executor } from "../attempt.ts"
import type { AttemptReport } from "../card.ts"
import { WITHDRAWN } from "../card.ts"
import { logPath } from "../paths.ts"
import { type Connection, isOffer, QUEUE } from "./connection.ts"
import { relayLog } from "./relay.ts"

export interface HostOptions {
  readonly jobs: number
  readonly lockMs: number
  /** The only board whose cards it takes; with none, it takes any board's. */
  readonly board: string | undefined
  /** Where it keeps its own copy of the logs. */
  readonly folder: string
  readonly onChange: (attempt: Attempt, what: string) => void
  readonly onDeclined: (reason: string) => void
}

const RECALL_CHECK_MS = 1000
const RELEASE_CHECK_MS = 100
/** A host that declines at once would otherwise be the first in line for the same card, again and again. */
const DECLINE_PAUSE_MS = 500
const CLOSE_MS = 2000

/** Takes attempts from the queue and runs them here, until a signal comes. */
export const serve = Effect.fnUntraced(function* (
  connection: Connection,
  local: Executor,
  { jobs, lockMs, board, folder, onChange, onDeclined }: HostOptions,
): Effect.fn.Return<void, never, Cancellation | Scope.Scope> {
  const { redis, queue, ask, complain } = connection
  const cancellation = yield* Cancellation
  const attempts = yield* FiberSet.make<AttemptReport, never>()
  const runPromise = yield* FiberSet.runtimePromise(attempts)<never>()
  /** When each lock that we hold was last renewed. */
  const locks = new Map<string, number>()

  /** Also when Redis can't be reached to say so: by then the card may be another host's. */
  const untilLockLost = Effect.fnUntraced(function* (id: string) {
    while ((yield* Clock.currentTimeMillis) - (locks.get(id) ?? 0) < lockMs) yield* Effect.sleep(lockMs / 20)
  })

  const untilData = (id: string, everyMs: number, holds: (data: unknown) => boolean): Effect.Effect<unknown> =>
    ask(async () => holds((await queue.getJob(id))?.data)).pipe(
      Effect.delay(everyMs),
      Effect.repeat({ until: (isSo) => isSo === true }),
    )

  const run = Effect.fnUntraced(function* (job: Job<unknown>): Effect.fn.Return<AttemptReport, never, Scope.Scope> {
    const { id = "", data } = job
    if (!isOffer(data)) return WITHDRAWN
    const { attempt, isHeld } = data
    if (board !== undefined && attempt.board !== board)
      return { outcome: "declined", text: `${hostname()} serves only the board ${board}.` }
    locks.set(id, yield* Clock.currentTimeMillis)
    yield* Effect.addFinalizer(() => Effect.sync(() => locks.delete(id)))
    const log = logPath(folder, attempt.id, attempt.run)
    yield* relayLog(connection, job, log)
    const begin = Effect.gen(function* () {
      yield* ask(() => job.updateProgress({ host: hostname() }))
      if (isHeld) yield* untilData(id, RELEASE_CHECK_MS, (now) => isOffer(now) && !now.isHeld)
      onChange(attempt, "running")
    })
    const recalled = untilData(id, RECALL_CHECK_MS, (now) => !isOffer(now))
    const mustStop = Effect.raceAll([untilLockLost(id), recalled, Effect.ignore(cancellation.awaited)])
    const stop = yield* Effect.makeLatch()
    yield* Effect.forkScoped(Effect.zipRight(mustStop, stop.open))
    const report = yield* local.execute(attempt, { begin, stop, log })
    if (report.outcome !== "declined") onChange(attempt, report.outcome)
    else if (report.text) onDeclined(report.text)
    return report
  }, Effect.scoped)

  const work = (job: Job<unknown>): Effect.Effect<AttemptReport> =>
    Effect.tap(run(job), ({ outcome }) => (outcome === "declined" ? Effect.sleep(DECLINE_PAUSE_MS) : Effect.void))

  const worker = new Worker<unknown, AttemptReport>(QUEUE, (job) => runPromise(work(job)), {
    connection: redis,
    concurrency: jobs,
    lockDuration: lockMs,
    stalledInterval: lockMs,
    // The dispatcher makes a new run of it, so that each has one host and one log.
    maxStalledCount: 0,
    runRetryDelay: 1000,
  })
  worker.on("locksRenewed", ({ jobIds }) => jobIds.map((id) => locks.has(id) && locks.set(id, Date.now())))
  worker.on("lockRenewalFailed", (jobIds) => jobIds.map((id) => locks.delete(id)))
  worker.on("error", complain)

  yield* Effect.ignore(cancellation.awaited)
  const closed = worker.close()
  yield* FiberSet.awaitEmpty(attempts)
  yield* Effect.ignore(
    Effect.timeout(
      ask(() => closed),
      CLOSE_MS,
    ),
  )
})
