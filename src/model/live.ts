import type { NonEmptyReadonlyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import { Events, type RunEvent, type Setback } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { ToolCall } from "../domain/message.ts"
import { randomHex } from "../domain/random.ts"
import { countCodePoints } from "../domain/text.ts"
import type { ModelService, Prompt, Reply } from "./model.ts"
import type { Provider } from "./provider.ts"
import { withRetries } from "./retry.ts"

const callsForFallback = (failure: Failure): boolean =>
  failure._tag === "RateLimited" || failure.reason === "auth" || failure.reason === "model"

/** The Model over real providers: the first one, and its fallbacks in order. */
export const liveModel = ([first, ...fallbacks]: NonEmptyReadonlyArray<Provider>, retries: number): ModelService => {
  let provider = first
  let usedIds: Set<string> | undefined

  /** Servers leave out ids and names, reuse ids, and send nothing for "no arguments". */
  const tidy = (call: ToolCall, used: Set<string>): ToolCall => {
    const id = call.id && !used.has(call.id) ? call.id : `call_${randomHex(12)}`
    used.add(id)
    return { id, name: call.name || "unknown", arguments: call.arguments.trim() || "{}" }
  }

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
    const ask = (): Effect.Effect<Reply, Failure, Events> =>
      withRetries(provider.attempt(prompt, onText), retries, (failure, attempt, delayMs) =>
        announce(failure, (setback) => ({ _tag: "Retrying", attempt, delayMs, ...setback })),
      ).pipe(
        Effect.catchAll((failure) => {
          const next = callsForFallback(failure) ? fallbacks.shift() : undefined
          if (!next) return Effect.fail(failure)
          provider = next
          const { model, provider: name } = next.endpoint
          return Effect.flatMap(
            announce(failure, (setback) => ({ _tag: "FellBack", model, provider: name, ...setback })),
            ask,
          )
        }),
      )

    usedIds ??= new Set(prompt.messages.flatMap((message) => (message.role === "tool" ? message.callId : [])))
    const used = usedIds
    const reply = yield* ask()
    return { ...reply, message: { ...reply.message, calls: reply.message.calls.map((call) => tidy(call, used)) } }
  })

  return { complete, canSee: () => true, contextLength: () => provider.endpoint.contextLength }
}
