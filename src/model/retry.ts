import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import type { Failure } from "../domain/failure.ts"

const LONGEST_WAIT_MS = 60_000

const isRetryable = (failure: Failure): boolean =>
  failure._tag === "RateLimited"
    ? failure.reason !== "billing"
    : failure.reason === "stream_cut" || failure.reason === "empty_reply"

/** How long to wait before retry number `retry`, or `undefined` if there is no point. `jitter` is from 0 to 1. */
const delayBefore = (retry: number, failure: Failure, jitter: number): number | undefined => {
  if (!isRetryable(failure)) return undefined
  const asked = failure._tag === "RateLimited" ? failure.retryAfterMs : undefined
  if (asked !== undefined) return asked <= LONGEST_WAIT_MS ? asked : undefined
  // 3 + 12 + 48 s: the default three waits outlast a one-minute rate window.
  const base = failure.reason === "rate_limit" ? 3000 * 4 ** (retry - 1) : 500 * 2 ** (retry - 1)
  return Math.round(Math.min(LONGEST_WAIT_MS, base * (1 + jitter / 4)))
}

/** Makes up to `retries` further attempts. `announce` runs before each wait. */
export const withRetries = <A, R>(
  attempt: Effect.Effect<A, Failure, R>,
  retries: number,
  announce: (failure: Failure, retry: number, delayMs: number) => Effect.Effect<void, Failure>,
): Effect.Effect<A, Failure, R> => {
  const from = (retry: number): Effect.Effect<A, Failure, R> =>
    Effect.catchAll(attempt, (failure) =>
      Effect.gen(function* () {
        const delayMs = retry > retries ? undefined : delayBefore(retry, failure, yield* Random.next)
        if (delayMs === undefined) return yield* failure
        yield* announce(failure, retry, delayMs)
        return yield* Effect.delay(from(retry + 1), delayMs)
      }),
    )
  return from(1)
}
