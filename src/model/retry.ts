import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import type { Failure } from "../domain/failure.ts"

/** How long one call is tried. */
export interface Persistence {
  readonly retries: number
  /** Failures that are tried again beyond that, until a minute has gone in waits. */
  readonly waitsOut: ReadonlyArray<Failure["reason"]>
}

const LONGEST_WAIT_MS = 60_000
const FIRST_WAIT_MS = 500
const PATIENCE_MS = 60_000

const isRetryable = (failure: Failure): boolean =>
  failure._tag === "RateLimited"
    ? failure.reason !== "billing"
    : failure.reason === "stream_cut" || failure.reason === "empty_reply" || failure.reason === "malformed_call"

/** The wait before retry number `retry`, where the provider names none. `jitter` is from 0 to 1. */
const backOff = (retry: number, { reason }: Failure, jitter: number): number => {
  // 3 + 12 + 48 s: the default three waits outlast a one-minute rate window.
  const base = reason === "rate_limit" ? 3000 * 4 ** (retry - 1) : FIRST_WAIT_MS * 2 ** (retry - 1)
  return Math.round(Math.min(LONGEST_WAIT_MS, base * (1 + jitter / 4)))
}

/** `announce` runs before each wait. */
export const withRetries = <A, R>(
  attempt: Effect.Effect<A, Failure, R>,
  { retries, waitsOut }: Persistence,
  announce: (failure: Failure, retry: number, delayMs: number) => Effect.Effect<void, Failure>,
): Effect.Effect<A, Failure, R> => {
  const from = (retry: number, waitedMs: number): Effect.Effect<A, Failure, R> =>
    Effect.catchAll(attempt, (failure) =>
      Effect.gen(function* () {
        const patienceMs = waitsOut.includes(failure.reason) ? PATIENCE_MS - waitedMs : 0
        const roomMs = retry <= retries ? LONGEST_WAIT_MS : patienceMs
        const askedMs = failure._tag === "RateLimited" ? failure.retryAfterMs : undefined
        const delayMs = askedMs ?? Math.min(roomMs, backOff(retry, failure, yield* Random.next))
        if (!isRetryable(failure) || roomMs <= 0 || delayMs > roomMs) return yield* failure
        yield* announce(failure, retry, delayMs)
        // A provider that asks for no wait at all must not be called without end.
        return yield* Effect.delay(from(retry + 1, waitedMs + Math.max(delayMs, FIRST_WAIT_MS)), delayMs)
      }),
    )
  return from(1, 0)
}
