import { Queue } from "bullmq"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { Redis } from "ioredis"
import { Refused } from "../../domain/errors.ts"
import { messageOf } from "../../domain/failure.ts"
import { Attempt } from "../attempt.ts"

export const QUEUE = "hermes-kanban"

/** A job's data. The dispatcher takes an attempt back by emptying it. */
export const isAttempt: (data: unknown) => data is Attempt = Schema.is(Attempt)

export interface Connection {
  readonly redis: Redis
  readonly queue: Queue<unknown, unknown>
}

const CONNECT_SECONDS = 10

/** Fails if Redis can't be reached now. A later outage is waited out. */
export const connect = Effect.fnUntraced(function* (url: string): Effect.fn.Return<Connection, Refused, Scope.Scope> {
  const redis = yield* Effect.acquireRelease(
    Effect.sync(
      () =>
        new Redis(url, {
          lazyConnect: true,
          maxRetriesPerRequest: null,
          retryStrategy: (tries) => Math.min(tries * 100, 2000),
        }),
    ),
    (open) => Effect.sync(() => open.disconnect()),
  )
  let lastError: unknown = "no answer"
  redis.on("error", (error) => {
    lastError = error
  })
  yield* Effect.tryPromise(() => redis.connect()).pipe(
    Effect.timeout(CONNECT_SECONDS * 1000),
    Effect.mapError(
      () => new Refused({ message: `Can't connect to Redis at ${new URL(url).host}: ${messageOf(lastError)}.` }),
    ),
  )
  return { redis, queue: new Queue<unknown, unknown>(QUEUE, { connection: redis }).on("error", () => {}) }
})
