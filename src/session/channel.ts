import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { RunEvent } from "../domain/events.ts"

/** Carries events from code that can't wait to a Stream, and tells when its reader has caught up. */
export interface Channel {
  readonly events: Stream.Stream<RunEvent>
  readonly offer: (event: RunEvent) => void
  /** Waits until the reader has dealt with all that was offered, or has left. */
  readonly flushed: Effect.Effect<void>
  readonly end: () => void
  /** The reader has left: events are dropped from now on. */
  readonly abandon: () => void
}

export const makeChannel = (): Channel => {
  const [arrived, idle] = [Effect.unsafeMakeLatch(), Effect.unsafeMakeLatch(true)]
  let unread: Array<RunEvent> = []
  let [isEnded, isAbandoned] = [false, false]

  // A sink pulls again only when it has written the last chunk, so finding nothing here means that all is out.
  const pull: Effect.Effect<Chunk.Chunk<RunEvent>, Option.Option<never>> = Effect.suspend(() => {
    const events = unread
    unread = []
    if (events.length > 0) return Effect.succeed(Chunk.unsafeFromArray(events))
    arrived.unsafeClose()
    idle.unsafeOpen()
    return isEnded ? Effect.fail(Option.none()) : arrived.whenOpen(pull)
  })

  return {
    events: Stream.repeatEffectChunkOption(pull),
    offer: (event) => {
      if (isAbandoned || isEnded) return
      unread.push(event)
      idle.unsafeClose()
      arrived.unsafeOpen()
    },
    flushed: idle.await,
    end: () => {
      isEnded = true
      arrived.unsafeOpen()
    },
    abandon: () => {
      isAbandoned = true
      idle.unsafeOpen()
    },
  }
}
