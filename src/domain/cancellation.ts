import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Failure } from "./failure.ts"

/** Tells work that it must stop, and why: a signal, the caller, or an output or a record that broke. */
export interface Cancellation {
  readonly cancel: (why: Failure) => void
  /** The first interruption, which outranks any other reason, or else the first of those. */
  readonly reason: () => Failure | undefined
  /** Fails with the reason, at once if there is one already. */
  readonly awaited: Effect.Effect<never, Failure>
  /** A second interruption means "stop waiting for things to end politely". */
  readonly isRepeated: () => boolean
  readonly reset: () => void
}

export const Cancellation = Context.GenericTag<Cancellation>("Cancellation")

const isInterruption = (why: Failure): boolean => why._tag === "Interrupted"

export const makeCancellation = (): Cancellation => {
  let reasons: Array<Failure> = []
  const latch = Effect.unsafeMakeLatch()
  const reason = (): Failure | undefined => reasons.find(isInterruption) ?? reasons[0]
  const awaited: Effect.Effect<never, Failure> = latch.whenOpen(Effect.suspend(() => reason() ?? awaited))
  return {
    cancel: (why) => {
      reasons.push(why)
      latch.unsafeOpen()
    },
    reason,
    awaited,
    isRepeated: () => reasons.filter(isInterruption).length > 1,
    reset: () => {
      reasons = []
      latch.unsafeClose()
    },
  }
}

/** Runs `work` to its end, unless it is cancelled and `graceMs` then pass. Works inside a finalizer too. */
export const withGrace = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  graceMs: number,
): Effect.Effect<A | undefined, E, R | Cancellation> =>
  Effect.flatMap(Cancellation, ({ awaited }) =>
    Effect.raceFirst(
      Effect.interruptible(work),
      Effect.interruptible(Effect.catchAll(awaited, () => Effect.as(Effect.sleep(graceMs), undefined))),
    ),
  )
