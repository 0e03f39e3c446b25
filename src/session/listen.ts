import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Cancellation, makeCancellation } from "../domain/cancellation.ts"
import type { RunEvent } from "../domain/events.ts"
import { Events } from "../domain/events.ts"
import { Tally } from "../domain/tally.ts"

/** Runs set-up that belongs to no turn, and hands its events to `onEvent`. Nothing cancels it but interruption. */
export const outsideTurn = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  onEvent: (event: RunEvent) => void,
): Effect.Effect<A, E, Exclude<R, Events | Cancellation>> =>
  Effect.flatMap(Clock.currentTimeMillis, (startedAt) => {
    const events = { emit: onEvent, delivered: Effect.void, tally: new Tally(), startedAt }
    return Effect.provide(work, Context.add(Context.make(Events, events), Cancellation, makeCancellation()))
  })
