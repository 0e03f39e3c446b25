import { Queue } from "bullmq"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { Redis } from "ioredis"
import { Refused } from "../../domain/errors.ts"
import { messageOf } from "../../domain/failure.ts"
import { Attempt } from "../attempt.ts"

/** Its number goes up with what an attempt holds: an older host would ignore a card's sandbox, say. */
export const QUEUE = "hermes-kanban-2"

/** A job's data. A host waits while it `isHeld`, and the dispatcher takes it back by emptying it. */
const Offer = Schema.Struct({ attempt: Attempt, isHeld: Schema.Boolean })
export type Offer = typeof Offer.Type
export const isOffer: (data: unknown) => data is Offer = Schema.is(Offer)

/** A job's progress, once a host has agreed to run it. */
const Taken = Schema.Struct({ host: Schema.String })
export const isTaken: (progress: unknown) => progress is typeof Taken.Type = Schema.is(Taken)

export interface Connection {
  readonly redis: Redis
  readonly queue: Queue<unknown, unknown>
  /** Shows an error of Redis's. */
  readonly complain: (error: unknown) => void
  /** Gives `undefined` if the request fails, which is shown. */
  readonly ask: <A>(request: () => Promise<A>) => Effect.Effect<A | undefined>
}

const CONNECT_SECONDS = 10
/** The queue is made of scripts that write. */
const TRIAL = "return redis.call('SET', KEYS[1], '', 'PX', 1000)"

/** Fails if Redis can't be used now. Later trouble is told to `onProblem`, and waited out. */
export const connect = Effect.fnUntraced(function* (
  url: string,
  onProblem: (message: string) => void,
): Effect.fn.Return<Connection, Refused, Scope.Scope> {
  const address = new URL(url).host
  const retryStrategy = (tries: number): number => Math.min(tries * 100, 2000)
  const redis = yield* Effect.acquireRelease(
    Effect.sync(() => new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null, retryStrategy })),
    (open) => Effect.sync(() => open.disconnect()),
  )
  let lastError: unknown = "no answer"
  redis.on("error", (error) => {
    lastError = error
  })
  const refuse = (what: string, error: unknown): Refused =>
    new Refused({ message: `Can't ${what} Redis at ${address}: ${messageOf(error).replace(/\.$/, "")}.` })
  yield* Effect.tryPromise({ try: () => redis.connect(), catch: () => refuse("connect to", lastError) }).pipe(
    Effect.zipRight(
      Effect.tryPromise({
        try: () => redis.eval(TRIAL, 1, `bull:${QUEUE}:trial`),
        catch: (error) => refuse("use", error),
      }),
    ),
    Effect.timeoutFail({ duration: CONNECT_SECONDS * 1000, onTimeout: () => refuse("connect to", lastError) }),
  )
  const complain = (error: unknown): void => onProblem(`Redis at ${address}: ${messageOf(error)}`)
  return {
    redis,
    queue: new Queue<unknown, unknown>(QUEUE, { connection: redis }).on("error", complain),
    complain,
    ask: (request) => Effect.promise(() => request().catch((error) => void complain(error))),
  }
})
