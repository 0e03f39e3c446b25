import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Events } from "../../domain/events.ts"
import type { Failure } from "../../domain/failure.ts"
import { Partial } from "../../domain/failure.ts"
import type { TurnServices } from "../../tools/tool.ts"

export interface Answer {
  readonly text: string
  readonly structured?: unknown
}

export interface Objection {
  /** For the caller, if the run ends on it. */
  readonly error: string
  /** For the model. Without it there is no second chance. */
  readonly feedback?: string
}

/** A check that a final answer must pass. It may refine the answer. */
export interface Gate {
  readonly reason: Partial["reason"]
  /** What the model is told of the gate beforehand. */
  readonly notice?: string
  readonly check: (answer: Answer) => Effect.Effect<Either.Either<Answer, Objection>, Failure, TurnServices>
}

/** The answer that passed every gate, or what to tell the model. */
export type Gatekeeper = (answer: Answer) => Effect.Effect<Either.Either<Answer, string>, Failure, TurnServices>

const SECOND_CHANCES = 2

export const makeGatekeeper = (gates: ReadonlyArray<Gate>): Gatekeeper => {
  const objections = new Map<Gate["reason"], number>()
  return Effect.fnUntraced(function* (given) {
    let answer = given
    for (const { reason, check } of gates) {
      const verdict = yield* check(answer)
      if (Either.isRight(verdict)) {
        answer = verdict.right
        continue
      }
      const { error, feedback } = verdict.left
      const count = (objections.get(reason) ?? 0) + 1
      objections.set(reason, count)
      if (feedback === undefined || count > SECOND_CHANCES) return yield* new Partial({ reason, message: error })
      return Either.left(feedback)
    }
    return Either.right(answer)
  })
}

/** `--fail-on-denial`. `earlier` are the rules that stopped calls before a requeue. */
export const denialGate = (earlier: ReadonlyArray<string>): Gate => ({
  reason: "denied",
  check: (answer) =>
    Effect.map(Events, ({ tally }) => {
      const rules = new Set([...earlier, ...tally.denials.map(({ rule }) => rule)])
      return rules.size === 0
        ? Either.right(answer)
        : Either.left({ error: `The policy denied a tool call (${[...rules].join(", ")}).` })
    }),
})
