import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as Struct from "effect/Struct"
import { type Failure, failureFrom, type InitFailed } from "./domain/failure.ts"
import type { ResultEvent } from "./domain/wire.ts"
import { checkOptions, checkQuery } from "./library/check-options.ts"
import type { EffectOptions, EffectSession, EffectTurn } from "./library/effect-api.ts"
import type { EmbeddedTurn } from "./library/embed.ts"
import { openEmbedded, runEmbedded } from "./library/embed.ts"

export { BudgetExceeded, type Failure, InitFailed, Interrupted, Partial, RateLimited } from "./domain/failure.ts"
export type * from "./domain/wire.ts"
export type { Call, ToolInput } from "./library/api.ts"
export type {
  EffectOptions as SessionOptions,
  EffectSession as Session,
  EffectTool as Tool,
  EffectTurn as Turn,
} from "./library/effect-api.ts"

const succeeded = (result: ResultEvent): Effect.Effect<ResultEvent, Failure> =>
  result.failure ? failureFrom(result.failure, result.error ?? "") : Effect.succeed(result)

const effectTurn = (turn: EmbeddedTurn): EffectTurn => {
  let isStarted = false
  const events = Stream.suspend(() => {
    isStarted = true
    return turn.events
  })
  const result = Effect.zipRight(
    Effect.unless(Stream.runDrain(events), () => isStarted),
    turn.result,
  )
  return { events, result: Effect.flatMap(result, succeeded), cancel: turn.cancel }
}

/** One turn in a session of its own. Throws a TypeError for a misused option. */
export const run = (options: EffectOptions & { readonly query: string }): EffectTurn => {
  checkOptions("session", Struct.omit(options, "query"))
  checkQuery(options.query)
  return effectTurn(runEmbedded(options, options.query))
}

/** The session ends with the scope. */
export const openSession = (options: EffectOptions = {}): Effect.Effect<EffectSession, InitFailed, Scope.Scope> => {
  checkOptions("session", options)
  return Effect.map(openEmbedded(options), ({ id, prompt }) => ({
    id,
    prompt: (query) => {
      checkQuery(query)
      return effectTurn(prompt(query))
    },
  }))
}
