import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { Cancellation, makeCancellation } from "../domain/cancellation.ts"
import type { Facts, RunEvent } from "../domain/events.ts"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { cancelled } from "../domain/failure.ts"
import type { Tally } from "../domain/tally.ts"
import type { Result } from "../domain/wire.ts"
import type { Answer } from "../turn/gates/gate.ts"
import { makeChannel } from "./channel.ts"
import { makePublisher, Publisher } from "./publisher.ts"

/** One prompt. Nothing happens until its events are read, which is done once. */
export interface Turn {
  /** Never fails, and always ends with the one `Ended`. To stop reading early is to cancel. */
  readonly events: Stream.Stream<RunEvent>
  readonly cancel: (why: Failure) => Effect.Effect<void>
  /** What `Ended` holds. It comes even if the reader is stuck or has left. */
  readonly result: Effect.Effect<Result>
  /** What is known of it so far. */
  readonly facts: () => Partial<Facts>
}

export type TurnWork = Effect.Effect<Answer, Failure, Publisher | Events | Cancellation | Scope.Scope>

/** The scope owns all that `work` opens. The finalizer around it sends the `result` once that has closed, however it ended. */
export const makeTurn = (work: TurnWork, cancellation: Cancellation = makeCancellation()): Turn => {
  const result = Deferred.unsafeMake<Result>(FiberId.none)
  let isStarted = false
  let tally: Readonly<Tally> | undefined
  const start = Effect.gen(function* () {
    if (isStarted) return yield* Effect.dieMessage("A turn's events can be read only once.")
    isStarted = true
    const channel = makeChannel()
    const publisher = makePublisher(channel, cancellation, yield* Clock.currentTimeMillis)
    tally = publisher.events.tally
    const fiber = yield* Effect.raceFirst(cancellation.awaited, work).pipe(
      Effect.scoped,
      Effect.interruptible,
      Effect.onExit((exit) => Effect.intoDeferred(publisher.conclude(exit), result)),
      Effect.provide(
        Context.make(Publisher, publisher).pipe(
          Context.add(Events, publisher.events),
          Context.add(Cancellation, cancellation),
        ),
      ),
      Effect.exit,
      Effect.forkDaemon,
    )
    yield* Effect.addFinalizer(() =>
      Effect.flatMap(Deferred.isDone(result), (isDone) => {
        channel.abandon()
        if (!isDone && !cancellation.reason()) cancellation.cancel(cancelled())
        return Fiber.await(fiber)
      }),
    )
    return channel.events
  })
  return {
    events: Stream.unwrapScoped(Effect.uninterruptible(start)),
    cancel: (why) => Effect.sync(() => cancellation.cancel(why)),
    result: Deferred.await(result),
    facts: () => tally?.facts ?? {},
  }
}
