import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import { isLoopback, windowOf } from "../config/endpoint.ts"
import { Events, type RunEvent, type Setback } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { countCodePoints } from "../domain/text.ts"
import type { ModelService, Prompt, Reply } from "./model.ts"
import type { Provider } from "./provider.ts"
import type { Persistence } from "./retry.ts"
import { withRetries } from "./retry.ts"

const callsForFallback = (failure: Failure): boolean =>
  failure._tag === "RateLimited" || failure.reason === "auth" || failure.reason === "model"

const DEFAULT_RETRIES = 3

/** The last provider is waited for, unless the user set a number. A local server that is down won't come up by itself. */
const persistenceAt = ({ endpoint }: Provider, isLast: boolean, retries: number | undefined): Persistence => ({
  retries: retries ?? DEFAULT_RETRIES,
  waitsOut:
    isLast && retries === undefined
      ? ["overloaded", "server_error", ...(isLoopback(endpoint.url) ? [] : (["connection"] as const))]
      : [],
})

/** The Model over real providers: the first one, and its fallbacks in order. */
export const liveModel = (providers: NonEmptyReadonlyArray<Provider>, retries: number | undefined): ModelService => {
  let inUse = providers[0]

  const complete = Effect.fnUntraced(function* (
    prompt: Prompt,
    mayTryAgain: Effect.Effect<void, Failure>,
  ): Effect.fn.Return<Reply, Failure, Events> {
    const { emit, delivered } = yield* Events
    let streamed = 0
    const onText = (text: string): void => {
      if (prompt.purpose === "summary") return
      streamed += countCodePoints(text)
      emit({ _tag: "Text", text })
    }
    const announce = (failure: Failure, event: (setback: Setback) => RunEvent): Effect.Effect<void, Failure> =>
      Effect.flatMap(mayTryAgain, () => {
        emit(event({ reason: failure.reason, error: failure.message, discardChars: streamed }))
        streamed = 0
        return delivered
      })
    const ask = (provider: Provider): Effect.Effect<Reply, Failure, Events> => {
      const next = providers[providers.indexOf(provider) + 1]
      return withRetries(
        provider.attempt(prompt, onText),
        persistenceAt(provider, !next, retries),
        (failure, attempt, delayMs) =>
          announce(failure, (setback) => ({ _tag: "Retrying", attempt, delayMs, ...setback })),
      ).pipe(
        Effect.catchAll((failure) => {
          if (!next || !callsForFallback(failure)) return Effect.fail(failure)
          // Another agent's call may have moved on already. This one then follows it, and uses up no further fallback.
          if (inUse === provider) inUse = next
          const successor = inUse
          const { model, provider: name } = successor.endpoint
          return Effect.flatMap(
            announce(failure, (setback) => ({ _tag: "FellBack", model, provider: name, ...setback })),
            () => ask(successor),
          )
        }),
      )
    }
    return yield* ask(inUse)
  })

  return { complete, canSee: () => inUse.endpoint.canSee, contextLength: () => windowOf(inUse.endpoint) }
}
