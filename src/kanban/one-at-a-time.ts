import * as Effect from "effect/Effect"
import type { Executor } from "./attempt.ts"

interface Holder {
  readonly stop: Effect.Latch
  readonly ended: Effect.Latch
}

/**
 * A card's attempts share its workspace, and a new one can come before the last has ended: after an unblock, or when a
 * lost job is sent again. The new one then stops the old one, and waits for it.
 */
export const oneAtATime = (execute: Executor["execute"]): Executor["execute"] => {
  const latest = new Map<string, Holder>()
  return (attempt, control) =>
    Effect.suspend(() => {
      const earlier = latest.get(attempt.id)
      const holder: Holder = { stop: control.stop, ended: Effect.unsafeMakeLatch() }
      latest.set(attempt.id, holder)
      const leave = Effect.sync(() => {
        if (latest.get(attempt.id) === holder) latest.delete(attempt.id)
        holder.ended.unsafeOpen()
      })
      return (earlier ? Effect.zipRight(earlier.stop.open, earlier.ended.await) : Effect.void).pipe(
        Effect.zipRight(execute(attempt, control)),
        Effect.ensuring(leave),
      )
    })
}
