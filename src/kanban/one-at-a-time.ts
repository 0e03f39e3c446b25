import * as Effect from "effect/Effect"
import type { Executor } from "./attempt.ts"

interface Turn {
  readonly superseded: Effect.Latch
  readonly ended: Effect.Latch
}

/**
 * A card's attempts share its workspace, and a new one can come before the last has ended: after an unblock, or when a
 * lost job is sent again. The new one then stops the old one, and waits for it.
 */
export const oneAtATime = (execute: Executor["execute"]): Executor["execute"] => {
  const latest = new Map<string, Turn>()
  return (attempt, stop) =>
    Effect.suspend(() => {
      const earlier = latest.get(attempt.id)
      const turn: Turn = { superseded: Effect.unsafeMakeLatch(), ended: Effect.unsafeMakeLatch() }
      latest.set(attempt.id, turn)
      const leave = Effect.sync(() => {
        if (latest.get(attempt.id) === turn) latest.delete(attempt.id)
        turn.ended.unsafeOpen()
      })
      return (earlier ? Effect.zipRight(earlier.superseded.open, earlier.ended.await) : Effect.void).pipe(
        Effect.zipRight(execute(attempt, Effect.raceFirst(stop, turn.superseded.await))),
        Effect.ensuring(leave),
      )
    })
}
