import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { RateLimited } from "../domain/failure.ts"
import type { Draft } from "./draft.ts"

const TICK_MS = 200
/** How long a finished reply may keep its stream open, which it does to send the usage. */
const LINGER_MS = 3000

/**
 * Fails once the draft has shown no life for `limitMs`, and succeeds if the reply is over but its stream stays open.
 * Time spent waiting for our own reader is not the provider's.
 */
export const watchForStall = Effect.fnUntraced(function* (
  draft: Draft,
  limitMs: number,
  isHeldUp: () => boolean,
): Effect.fn.Return<void, RateLimited> {
  const life = (): number => draft.size + draft.pulses
  let seen = life()
  let quietSince = yield* Clock.currentTimeMillis
  while (!draft.isClosed) {
    yield* Effect.sleep(Math.min(TICK_MS, limitMs))
    const now = yield* Clock.currentTimeMillis
    if (life() !== seen || isHeldUp()) [seen, quietSince] = [life(), now]
    if (draft.ending !== undefined && now - quietSince >= Math.min(limitMs, LINGER_MS)) return
    if (now - quietSince >= limitMs)
      return yield* new RateLimited({
        reason: "timeout",
        message: `The provider sent no content for ${limitMs / 1000} s.`,
      })
  }
  yield* Effect.sleep(TICK_MS)
})
