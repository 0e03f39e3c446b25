import { type Job, Worker } from "bullmq"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { Cancellation } from "../../domain/cancellation.ts"
import type { Attempt, Executor } from "../attempt.ts"
import type { Report } from "../card.ts"
import { type Connection, isAttempt, QUEUE } from "./connection.ts"

export interface HostOptions {
  readonly jobs: number
  readonly lockMs: number
  readonly onChange: (attempt: Attempt, what: string) => void
}

/** How many hosts an attempt may be lost with before that counts as the card's failure. */
const MAX_STALLS = 3
const RECALL_CHECK_MS = 1000
const CLOSE_MS = 2000

/** Takes attempts from the queue and runs them here, until a signal comes. */
export const serve = Effect.fnUntraced(function* (
  { redis, queue }: Connection,
  local: Executor,
  { jobs, lockMs, onChange }: HostOptions,
): Effect.fn.Return<void, never, Cancellation | Scope.Scope> {
  const cancellation = yield* Cancellation
  const attempts = yield* FiberSet.make<Report, never>()
  const runPromise = yield* FiberSet.runtimePromise(attempts)<never>()
  /** When each lock that we hold was last renewed. */
  const locks = new Map<string, number>()

  /** Also when Redis can't be reached to say so: by then the job may be another host's. */
  const untilLockLost = Effect.fnUntraced(function* (id: string) {
    while ((yield* Clock.currentTimeMillis) - (locks.get(id) ?? 0) < lockMs) yield* Effect.sleep(lockMs / 20)
  })

  const untilRecalled = (id: string): Effect.Effect<unknown> =>
    Effect.tryPromise(() => queue.getJob(id)).pipe(
      Effect.match({ onSuccess: (job) => !isAttempt(job?.data), onFailure: () => false }),
      Effect.delay(RECALL_CHECK_MS),
      Effect.repeat({ until: (isRecalled) => isRecalled }),
    )

  const work = Effect.fnUntraced(function* ({ id = "", data }: Job<unknown>): Effect.fn.Return<Report> {
    if (!isAttempt(data))
      return { outcome: "failed", text: "The job was recalled, or is not one that this version knows." }
    locks.set(id, yield* Clock.currentTimeMillis)
    onChange(data, "running")
    const report = yield* local.execute(
      data,
      Effect.asVoid(Effect.raceAll([untilLockLost(id), untilRecalled(id), Effect.ignore(cancellation.awaited)])),
    )
    locks.delete(id)
    onChange(data, report.outcome)
    return report
  })

  const worker = new Worker<unknown, Report>(QUEUE, (job) => runPromise(work(job)), {
    connection: redis,
    concurrency: jobs,
    lockDuration: lockMs,
    stalledInterval: lockMs,
    maxStalledCount: MAX_STALLS,
    runRetryDelay: 1000,
  })
  worker.on("locksRenewed", ({ jobIds }) => jobIds.map((id) => locks.has(id) && locks.set(id, Date.now())))
  worker.on("lockRenewalFailed", (jobIds) => jobIds.map((id) => locks.delete(id)))
  worker.on("error", () => {})

  yield* Effect.ignore(cancellation.awaited)
  const closed = worker.close()
  yield* FiberSet.awaitEmpty(attempts)
  yield* Effect.ignore(
    Effect.timeout(
      Effect.tryPromise(() => closed),
      CLOSE_MS,
    ),
  )
})
