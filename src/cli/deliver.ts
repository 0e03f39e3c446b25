import * as Channel from "effect/Channel"
import * as Effect from "effect/Effect"
import * as Sink from "effect/Sink"
import * as Stream from "effect/Stream"
import { Cancellation } from "../domain/cancellation.ts"
import type { RunEvent } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { exitCodeOf } from "../domain/failure.ts"
import type { Result } from "../domain/wire.ts"
import type { Turn } from "../session/make-turn.ts"
import type { EventSink } from "../sinks/sink.ts"

const STALLED_READER_MS = 2700

export interface Delivered {
  readonly result: Result
  /** The result's own if that was read, and else the truth about why it was not. */
  readonly code: number
  readonly error: string | undefined
}

/** Runs a turn's Stream into a sink. A sink that fails cancels the turn; after a signal, one that is stuck is left. */
export const deliver = Effect.fnUntraced(function* (
  turn: Turn,
  sink: EventSink,
): Effect.fn.Return<Delivered, never, Cancellation> {
  const cancellation = yield* Cancellation
  let isBroken = false
  const drainAfter = (failure: Failure): ReturnType<typeof Sink.toChannel<void, RunEvent, never, never, never>> => {
    isBroken = true
    return Channel.zipRight(turn.cancel(failure), Sink.toChannel(Sink.drain))
  }
  const written = Stream.run(turn.events, Sink.fromChannel(Channel.catchAll(Sink.toChannel(sink), drainAfter)))
  const patience = Effect.ignore(cancellation.awaited).pipe(
    Effect.zipRight(turn.result),
    Effect.zipRight(Effect.sleep(STALLED_READER_MS)),
  )
  const isOut = yield* Effect.raceFirst(
    Effect.map(written, () => !isBroken),
    Effect.as(patience, false),
  )
  const result = yield* turn.result
  const why = isOut ? undefined : cancellation.reason()
  return {
    result,
    code: why ? exitCodeOf(why, { requeues: false }) : result.exit_code,
    error: why?.message ?? result.error,
  }
})
