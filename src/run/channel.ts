import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Mailbox from "effect/Mailbox"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { RunEvent } from "../domain/events.ts"
import { type Failure, failureOf } from "../domain/failure.ts"
import type { EventSink } from "../sinks/sink.ts"

export interface Channel {
  readonly offer: (event: RunEvent) => void
  /** Waits until the sink has dealt with all that was offered, or has failed. */
  readonly flushed: Effect.Effect<void>
  /** Ends the Stream, and waits for the sink to finish. */
  readonly close: Effect.Effect<void>
}

/** The Stream of a run's events, flowing into a sink on a fiber of its own. */
export const openChannel = Effect.fnUntraced(function* (
  sink: EventSink,
  onFailure: (failure: Failure) => void,
): Effect.fn.Return<Channel> {
  const mailbox = yield* Mailbox.make<RunEvent>()
  const idle = yield* Effect.makeLatch(true)
  let isBroken = false

  // The sink pulls again only when it has written the last chunk, so an empty mailbox here means that all is out.
  const pull = Effect.suspend(() => {
    if (Option.getOrElse(mailbox.unsafeSize(), () => 0) === 0) idle.unsafeOpen()
    return Effect.flatMap(mailbox.takeAll, ([chunk, isDone]) =>
      isDone && chunk.length === 0 ? Effect.fail(Option.none()) : Effect.succeed(chunk),
    )
  })
  const events: Stream.Stream<RunEvent> = Stream.repeatEffectChunkOption(pull)

  const consumer = yield* Stream.run(events, sink).pipe(
    Effect.catchAllCause((cause) =>
      Effect.sync(() => {
        isBroken = true
        onFailure(failureOf(cause))
        idle.unsafeOpen()
      }),
    ),
    Effect.forkDaemon,
  )

  return {
    offer: (event) => {
      if (isBroken) return
      idle.unsafeClose()
      mailbox.unsafeOffer(event)
    },
    flushed: idle.await,
    close: Effect.zipRight(mailbox.end, Fiber.join(consumer)),
  }
})
