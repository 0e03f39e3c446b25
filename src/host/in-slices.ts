import * as Effect from "effect/Effect"

const SLICE_MS = 2

const letOthersRun: Effect.Effect<void> = Effect.async((resume) => void setImmediate(resume, Effect.void))

/** Runs many quick synchronous steps, and between some of them lets other sessions, and signals, have their turn. */
export const inSlices = (work: () => Generator<void, void>): Effect.Effect<void> =>
  Effect.acquireUseRelease(
    Effect.sync(work),
    Effect.fnUntraced(function* (steps) {
      for (let until = performance.now() + SLICE_MS; !steps.next().done; ) {
        if (performance.now() < until) continue
        yield* letOthersRun
        until = performance.now() + SLICE_MS
      }
    }),
    (steps) => Effect.sync(() => steps.return()),
  )
