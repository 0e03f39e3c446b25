import * as Effect from "effect/Effect"
import type { RunEvent } from "../domain/events.ts"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { History } from "../domain/history.ts"
import type { ToolSpec } from "../domain/message.ts"
import { countCodePoints } from "../domain/text.ts"
import { estimateFixedTokens, estimateTokens } from "../domain/tokens.ts"
import { promptTokens, totalTokens } from "../domain/usage.ts"
import { Model, type Prompt, type Reply } from "../model/model.ts"
import type { CompactionPlan } from "./compaction.ts"
import { planCompaction, summarize } from "./compaction.ts"

export interface WindowPlan {
  readonly system: string
  readonly history: History
  readonly mayCompact: boolean
  /** The key of the sub-agent whose history it is. */
  readonly agent?: string | undefined
}

const COMPACT_AT = 0.8
/** The share of the window that recent steps may keep. After a second refusal they go too. */
const KEPT_SHARE = 0.25
const SMALLEST_WINDOW = 4000

/** Gives the Effect of the model's next reply. The history is compacted first if it is near the window, or too long. */
export const withinWindow = Effect.fnUntraced(function* (
  { system, history, mayCompact, agent }: WindowPlan,
  tools: ReadonlyArray<ToolSpec>,
  checkBudget: Effect.Effect<void, Failure>,
): Effect.fn.Return<Effect.Effect<Reply, Failure>, never, Model | Events> {
  const [model, events] = [yield* Model, yield* Events]
  const fixedTokens = estimateFixedTokens(system, tools)
  /** The provider's last count, and how many of the messages it covers. */
  let counted = { tokens: fixedTokens, messages: 0 }
  const tokens = (): number => counted.tokens + estimateTokens(history.messages.slice(counted.messages))
  /** What a refusal showed the real window to be at most. */
  let provenLimit = Infinity
  const window = (): number => Math.min(model.contextLength(), provenLimit)
  /** The text of the attempt in progress. */
  let streamed = ""

  const emit = (event: RunEvent): void => {
    if (event._tag === "Text") streamed += event.text
    else if (event._tag === "Retrying" || event._tag === "FellBack") streamed = ""
    events.emit(event)
  }

  const complete = (prompt: Prompt): Effect.Effect<Reply, Failure, Events> =>
    Effect.flatMap(Effect.zipRight(checkBudget, events.delivered), () => {
      streamed = ""
      return model.complete({ ...prompt, agent }, checkBudget)
    })
  const step = Effect.suspend(() => complete({ system, messages: history.messages, tools, purpose: "step" }))

  /** A compaction to fit `size`, if it frees more than `leastGain` tokens. */
  const worthwhile = (size: number, keptShare: number, leastGain: number): CompactionPlan | undefined => {
    const plan = planCompaction(history.messages, size * keptShare)
    return mayCompact && plan.gain > leastGain ? plan : undefined
  }

  const compact = Effect.fnUntraced(function* ({ older, kept }: CompactionPlan, size: number, cause?: Failure) {
    // A reply that ran into the window's end has streamed text, which readers must be told to drop.
    if (cause && streamed) {
      const setback = { reason: cause.reason, error: cause.message, discardChars: countCodePoints(streamed) }
      emit({ _tag: "Retrying", attempt: 1, delayMs: 0, ...setback })
    }
    const summary = yield* summarize(older, size, complete)
    counted = { tokens: fixedTokens, messages: 0 }
    emit({ _tag: "Compacted", summary, kept })
  })

  const afterOverflow = Effect.fnUntraced(function* (
    overflow: Failure,
    [share, ...smaller]: ReadonlyArray<number>,
  ): Effect.fn.Return<Reply, Failure, Events> {
    if (share === undefined) return yield* overflow
    provenLimit = Math.min(provenLimit, Math.max(tokens(), SMALLEST_WINDOW))
    const plan = worthwhile(window(), share, 0)
    if (!plan) return yield* afterOverflow(overflow, smaller)
    yield* compact(plan, window(), overflow)
    return yield* Effect.catchIf(
      step,
      ({ reason }) => reason === "context_overflow",
      (again) => afterOverflow(again, smaller),
    )
  })

  /** Some servers say "too long" in words that we don't know. One compaction shows whether that was meant. */
  const afterRejection = Effect.fnUntraced(function* (rejection: Failure): Effect.fn.Return<Reply, Failure, Events> {
    const grown = estimateTokens(history.messages)
    const size = Math.min(window(), Math.max(tokens(), fixedTokens + grown))
    const plan = size > SMALLEST_WINDOW && (worthwhile(size, KEPT_SHARE, grown / 3) ?? worthwhile(size, 0, 0))
    if (!plan) return yield* rejection
    yield* compact(plan, size, rejection)
    return yield* step
  })

  return Effect.gen(function* () {
    const isNearlyFull = tokens() > window() * COMPACT_AT
    const plan =
      isNearlyFull && worthwhile(window(), KEPT_SHARE, Math.min(window(), estimateTokens(history.messages)) / 10)
    if (plan) yield* compact(plan, window())
    const reply = yield* Effect.catchAll(step, (failure) => {
      if (failure.reason === "context_overflow") return afterOverflow(failure, [KEPT_SHARE, 0])
      return failure.reason === "rejected" ? afterRejection(failure) : failure
    })
    if (promptTokens(reply.usage) > 0)
      counted = { tokens: totalTokens(reply.usage), messages: history.messages.length + 1 }
    return reply
  }).pipe(Effect.provideService(Events, { ...events, emit }))
})
