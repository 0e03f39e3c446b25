import * as Schema from "effect/Schema"
import type { Usage } from "../../domain/usage.ts"
import { MaybeCount, maybe, usageWithin } from "./dialect.ts"

export const ChatUsage = Schema.Struct({
  prompt_tokens: MaybeCount,
  completion_tokens: MaybeCount,
  total_tokens: MaybeCount,
  prompt_tokens_details: maybe(
    Schema.Struct({
      cached_tokens: MaybeCount,
      cache_write_tokens: MaybeCount,
      cache_creation_input_tokens: MaybeCount,
    }),
  ),
  cached_tokens: MaybeCount,
  prompt_cache_hit_tokens: MaybeCount,
  cache_read_input_tokens: MaybeCount,
  cache_creation_input_tokens: MaybeCount,
  cost: Schema.optional(Schema.Unknown),
  is_byok: maybe(Schema.Boolean),
  cost_details: maybe(Schema.Struct({ upstream_inference_cost: MaybeCount })),
})

export const usageOf = (usage: typeof ChatUsage.Type): Usage => {
  const details = usage.prompt_tokens_details
  return usageWithin({
    prompt: usage.prompt_tokens,
    // xAI and Gemini leave reasoning out of completion_tokens, but not out of the total.
    output: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - (usage.prompt_tokens ?? Infinity)),
    read:
      details?.cached_tokens || usage.cache_read_input_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens,
    write: details?.cache_write_tokens || details?.cache_creation_input_tokens || usage.cache_creation_input_tokens,
  })
}

/** With the user's own key at OpenRouter, `cost` is its fee alone. */
export const reportedCost = ({ cost, is_byok, cost_details }: typeof ChatUsage.Type): number | undefined => {
  const upstream = is_byok ? cost_details?.upstream_inference_cost : 0
  return typeof cost === "number" && cost >= 0 && upstream != null ? cost + upstream : undefined
}
