import * as Effect from "effect/Effect"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { History } from "../domain/history.ts"
import type { ToolSpec, UserMessage } from "../domain/message.ts"
import { totalTokens } from "../domain/usage.ts"
import { Model, type Prompt, type Reply } from "../model/model.ts"
import { charsToTokens, estimateTokens, planCompaction, summarize } from "./compaction.ts"

export interface Conversation {
  readonly say: (message: UserMessage) => void
  /** The model's next reply. The history is compacted first if it is near the window, or refused as too long. */
  readonly ask: Effect.Effect<Reply, Failure>
}

const COMPACT_AT = 0.8
/** The share of the window that recent steps may keep. After a second refusal they go too. */
const KEPT_SHARE = 0.25
const SMALLEST_WINDOW = 4000

const isOverflow = (failure: Failure): boolean => failure.reason === "context_overflow"

export const openConversation = Effect.fnUntraced(function* (
  start: {
    readonly system: string
    readonly history: History
    readonly mayCompact: boolean
    readonly agent?: string | undefined
  },
  tools: ReadonlyArray<ToolSpec>,
  checkBudget: Effect.Effect<void, Failure>,
): Effect.fn.Return<Conversation, never, Model | Events> {
  const [model, events] = [yield* Model, yield* Events]
  const { system, history, mayCompact, agent } = start
  const fixedTokens = charsToTokens(system.length + JSON.stringify(tools).length)
  /** The provider's last count, and how many of the messages it covers. */
  let counted = { tokens: fixedTokens, messages: 0 }
  const tokens = (): number => counted.tokens + estimateTokens(history.messages.slice(counted.messages))
  /** What a refusal showed the real window to be at most. */
  let provenLimit = Infinity
  const window = (): number => Math.min(model.contextLength(), provenLimit)

  const complete = (prompt: Prompt): Effect.Effect<Reply, Failure, Events> =>
    Effect.flatMap(Effect.zipRight(checkBudget, events.delivered), () =>
      model.complete({ ...prompt, agent }, checkBudget),
    )

  /** Gives false if no more than `leastGain` tokens are to be gained. */
  const compact = Effect.fnUntraced(function* (keptShare: number, leastGain: number) {
    const plan = planCompaction(history.messages, window() * keptShare)
    if (!mayCompact || plan.gain <= leastGain) return false
    const summary = yield* summarize(plan.older, window(), complete)
    counted = { tokens: fixedTokens, messages: 0 }
    events.emit({ _tag: "Compacted", summary, kept: plan.kept })
    return true
  })

  const askWithin = (keptShares: ReadonlyArray<number>): Effect.Effect<Reply, Failure, Events> =>
    Effect.catchIf(complete({ system, messages: history.messages, tools, purpose: "step" }), isOverflow, (overflow) =>
      Effect.gen(function* () {
        provenLimit = Math.min(provenLimit, Math.max(tokens(), SMALLEST_WINDOW))
        for (const [at, share] of keptShares.entries())
          if (yield* compact(share, 0)) return yield* askWithin(keptShares.slice(at + 1))
        return yield* overflow
      }),
    )

  const ask = Effect.gen(function* () {
    if (tokens() > window() * COMPACT_AT)
      yield* compact(KEPT_SHARE, Math.min(window(), estimateTokens(history.messages)) / 10)
    const reply = yield* askWithin([KEPT_SHARE, 0])
    const { message } = reply
    if (reply.usage.input + reply.usage.cache_read > 0)
      counted = { tokens: totalTokens(reply.usage), messages: history.messages.length + 1 }
    events.emit({ _tag: "Replied", message, finished: !reply.isCutInCall })
    return reply
  }).pipe(Effect.provideService(Events, events))

  return {
    ask,
    say: (message) => events.emit({ _tag: "Said", message }),
  }
})
