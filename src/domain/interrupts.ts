import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Interrupted, Partial } from "./failure.ts"

/** A signal, or an exception that escaped every fiber. */
export type Interrupt = Interrupted | Partial

export interface InterruptState {
  readonly raise: (interrupt: Interrupt) => void
  /** The first one since the last `clear`. */
  readonly received: () => Interrupt | undefined
  /** Fails with the first one, at once if it has already come. */
  readonly awaited: Effect.Effect<never, Interrupt>
  /** A second one means "stop waiting for things to end politely". */
  readonly isRepeated: () => boolean
  readonly clear: () => void
}

export class Interrupts extends Context.Tag("Interrupts")<Interrupts, InterruptState>() {}

export const makeInterrupts = (): InterruptState => {
  let raised: Array<Interrupt> = []
  const latch = Effect.unsafeMakeLatch()
  const awaited: Effect.Effect<never, Interrupt> = latch.whenOpen(
    Effect.suspend(() => (raised[0] ? Effect.fail(raised[0]) : awaited)),
  )
  return {
    raise: (interrupt) => {
      raised.push(interrupt)
      latch.unsafeOpen()
    },
    received: () => raised[0],
    awaited,
    isRepeated: () => raised.length > 1,
    clear: () => {
      raised = []
      latch.unsafeClose()
    },
  }
}

/** Runs `work` to its end, unless an interrupt comes and `graceMs` then pass. Works inside a finalizer too. */
export const withGrace = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  graceMs: number,
): Effect.Effect<A | undefined, E, R | Interrupts> =>
  Effect.flatMap(Interrupts, ({ awaited }) =>
    Effect.raceFirst(
      Effect.interruptible(work),
      Effect.interruptible(Effect.catchAll(awaited, () => Effect.as(Effect.sleep(graceMs), undefined))),
    ),
  )
