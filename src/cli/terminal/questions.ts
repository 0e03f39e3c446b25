import * as Effect from "effect/Effect"
import { Cancellation } from "../../domain/cancellation.ts"
import { Interrupted } from "../../domain/failure.ts"
import { printable } from "../../domain/text.ts"
import { readLine } from "./read-line.ts"

export interface Questions {
  /** Asks for a yes or a no, one question at a time. Ctrl-C there is Ctrl-C for the turn. */
  readonly ask: (question: string) => Effect.Effect<boolean>
  readonly isAsking: () => boolean
}

export const makeQuestions: Effect.Effect<Questions, never, Cancellation> = Effect.gen(function* () {
  const cancellation = yield* Cancellation
  const oneAtATime = yield* Effect.makeSemaphore(1)
  let isAsking = false
  const ask = Effect.fnUntraced(function* (question: string) {
    isAsking = true
    const typed = yield* Effect.ensuring(
      readLine({ above: printable(question), prompt: "Go ahead? [y/N] " }),
      Effect.sync(() => {
        isAsking = false
      }),
    )
    if (typed !== "ctrl-c") return typed !== "ctrl-d" && /^y(es)?$/i.test(typed.line.trim())
    cancellation.cancel(new Interrupted({ reason: "sigint", message: "Interrupted by SIGINT." }))
    return yield* Effect.never
  }, oneAtATime.withPermits(1))
  return { ask, isAsking: () => isAsking }
})
