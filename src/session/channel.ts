import * as Effect from "effect/Effect"
import * as Mailbox from "effect/Mailbox"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { RunEvent } from "../domain/events.ts"

/** Carries events from code that can't wait to a Stream, and tells when its reader has caught up. */
export interface Channel {
  readonly events: Stream.Stream<RunEvent>
  readonly offer: (event: RunEvent) => void
  /** Waits until the reader has dealt with all that was offered, or has left. */
  readonly flushed: Effect.Effect<void>
  readonly end: Effect.Effect<void>
  /** The reader has left: events are dropped from now on. */
  readonly abandon: () => void
}

export const makeChannel: Effect.Effect<Channel> = Effect.gen(function* () {
  const mailbox = yield* Mailbox.make<RunEvent>()
  const idle = yield* Effect.makeLatch(true)
  let isAbandoned = false

  // A sink pulls again only when it has written the last chunk, so an empty mailbox here means that all is out.
  const pull = Effect.suspend(() => {
    if (Option.getOrElse(mailbox.unsafeSize(), () => 0) === 0) idle.unsafeOpen()
    return Effect.flatMap(mailbox.takeAll, ([chunk, isDone]) =>
      isDone && chunk.length === 0 ? Effect.fail(Option.none()) : Effect.succeed(chunk),
    )
  })

  return {
    events: Stream.repeatEffectChunkOption(pull),
    offer: (event) => {
      if (isAbandoned) return
      idle.unsafeClose()
      mailbox.unsafeOffer(event)
    },
    flushed: idle.await,
    end: Effect.asVoid(mailbox.end),
    abandon: () => {
      isAbandoned = true
      idle.unsafeOpen()
    },
  }
})
