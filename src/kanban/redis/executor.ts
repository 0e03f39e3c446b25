import * as fs from "node:fs"
import { dirname } from "node:path"
import type { Job } from "bullmq"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { makePrivateFolder } from "../../host/files.ts"
import type { Attempt, AttemptControl, Executor } from "../attempt.ts"
import { AttemptReport, WITHDRAWN } from "../card.ts"
import { type Connection, isOffer, isTaken, type Offer } from "./connection.ts"

const POLL_MS = 100
/** Time for a host to notice a recall, end its worker and say what was spent. */
const RECALL_MS = 8000
/** Long enough for a dispatcher that was down to find the reports of its attempts. */
const KEEP = { age: 7 * 24 * 3600, count: 10_000 }

const isReport = Schema.is(AttemptReport)

/** Offers one attempt to the hosts, and follows it to its report. */
const follow = Effect.fnUntraced(function* (
  { redis, queue, ask }: Connection,
  jobId: string,
  attempt: Attempt,
  { begin, stop, log }: AttemptControl,
): Effect.fn.Return<AttemptReport> {
  const offer: Offer = { attempt, isHeld: attempt.budget !== "none" }
  let host: string | undefined
  let piecesCopied = 0
  let hasBegun = false
  const lost = (text = `Its host, ${host ?? "unnamed"}, went silent.`): AttemptReport => ({
    outcome: "lost",
    text,
    host,
  })

  const copyLog = async (): Promise<void> => {
    const { logs } = await queue.getJobLogs(jobId, piecesCopied)
    for (const piece of logs) {
      makePrivateFolder(dirname(log))
      fs.writeFileSync(log, piece, { encoding: "base64", mode: 0o600, flag: piecesCopied++ === 0 ? "w" : "a" })
    }
  }

  const collect = async (job: Job<unknown, unknown>): Promise<AttemptReport> => {
    const why = /stalled/.test(job.failedReason) ? undefined : `Its host did not finish it: ${job.failedReason}`
    const report = isReport(job.returnvalue) ? job.returnvalue : lost(why)
    await (report.outcome === "declined" ? job.remove() : job.clearLogs())
    return report
  }

  /** Adding is idempotent, so this also picks up after a dispatcher that died, and a Redis that lost the job. */
  const check = async (): Promise<AttemptReport | undefined> => {
    // Asked first, because a job that finishes loses its lock too.
    const isSilent = host !== undefined && !(await redis.exists(`${queue.toKey(jobId)}:lock`))
    const job = await queue.getJob(jobId)
    if (!job && host !== undefined) return lost("Redis lost the attempt.")
    if (!job) return void (await queue.add("attempt", offer, { jobId, removeOnComplete: KEEP, removeOnFail: KEEP }))
    if (isTaken(job.progress)) host = job.progress.host
    if (host !== undefined) await copyLog()
    if (job.finishedOn) return collect(job)
    if (!isSilent) return undefined
    await job.updateData({})
    return lost()
  }

  const release = async (): Promise<true> => {
    const job = await queue.getJob(jobId)
    if (job && isOffer(job.data) && job.data.isHeld) await job.updateData({ ...offer, isHeld: false })
    return true
  }

  const untilReported = Effect.fnUntraced(function* (onTaken: Effect.Effect<void>) {
    while (true) {
      const report = yield* ask(check)
      if (report) return report
      if (host !== undefined && !hasBegun) yield* onTaken
      yield* Effect.sleep(POLL_MS)
    }
  })

  const allow = Effect.gen(function* () {
    // A host takes its next job as it hands in the last, whose cost must be counted first.
    if (offer.isHeld) yield* Effect.sleep(3 * POLL_MS)
    yield* begin
    hasBegun = (yield* ask(release)) === true
  })

  const withdraw = async (): Promise<boolean> => {
    const job = await queue.getJob(jobId)
    if (!job || (!job.processedOn && (await queue.remove(jobId)) === 1)) return true
    await job.updateData({})
    return false
  }

  const recalled = (): AttemptReport =>
    host === undefined ? WITHDRAWN : { outcome: "stopped", text: "The attempt was recalled.", host }

  const report = yield* Effect.raceFirst(untilReported(allow), Effect.as(stop.await, undefined))
  if (report) return report
  const lastReport = Effect.flatMap(ask(withdraw), (isGone) =>
    isGone ? Effect.sync(recalled) : untilReported(Effect.void),
  )
  return yield* Effect.timeoutTo(lastReport, { duration: RECALL_MS, onSuccess: (last) => last, onTimeout: recalled })
})

/** Hands attempts to the hosts through BullMQ, which sees to delivery and locks. */
export const redisExecutor = (connection: Connection, boardId: string): Executor => ({
  name: "redis",
  isRemote: true,
  execute: (attempt, control) => follow(connection, `${boardId}-${attempt.run}`, attempt, control),
})
