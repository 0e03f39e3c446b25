import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Attempt, Executor } from "../attempt.ts"
import { Report } from "../card.ts"
import type { Connection } from "./connection.ts"

const POLL_MS = 100
const RECALL_MS = 2000
/** Long enough for a dispatcher that was down to find the reports of its attempts. */
const KEEP = { age: 7 * 24 * 3600, count: 10_000 }

const isReport = Schema.is(Report)

/** Hands attempts to the hosts through BullMQ, which sees to delivery, locks and stalled jobs. */
export const redisExecutor = ({ queue }: Connection, boardId: string): Executor => {
  /** Adding is idempotent, so this also picks up after a dispatcher that died, and a Redis that lost the job. */
  const check = async (jobId: string, attempt: Attempt): Promise<Report | undefined> => {
    const job = await queue.getJob(jobId)
    if (!job) await queue.add("attempt", attempt, { jobId, removeOnComplete: KEEP, removeOnFail: KEEP })
    if (!job?.finishedOn) return undefined
    return isReport(job.returnvalue)
      ? job.returnvalue
      : { outcome: "failed", text: `No host finished the attempt: ${job.failedReason}` }
  }

  const recall = async (jobId: string): Promise<void> => {
    if ((await queue.remove(jobId)) !== 1) await (await queue.getJob(jobId))?.updateData({})
  }

  return {
    name: "redis",
    isDurable: true,
    execute: (attempt, stop) => {
      const jobId = `${boardId}-${attempt.run}`
      const awaitReport = Effect.gen(function* () {
        while (true) {
          const report = yield* Effect.orElseSucceed(
            Effect.tryPromise(() => check(jobId, attempt)),
            () => undefined,
          )
          if (report) return report
          yield* Effect.sleep(POLL_MS)
        }
      })
      const recalled = Effect.tryPromise(() => recall(jobId)).pipe(
        Effect.timeout(RECALL_MS),
        Effect.ignore,
        Effect.as<Report>({ outcome: "stopped", text: "The attempt was recalled." }),
      )
      return Effect.flatMap(Effect.raceFirst(awaitReport, stop), (report) =>
        report ? Effect.succeed(report) : recalled,
      )
    },
  }
}
