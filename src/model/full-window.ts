import type { Endpoint } from "../config/endpoint.ts"
import { windowOf } from "../config/endpoint.ts"
import { estimateFixedTokens, estimateTokens } from "../domain/message.ts"
import { promptTokens, totalTokens } from "../domain/usage.ts"
import type { Draft } from "./draft.ts"
import type { Prompt } from "./model.ts"

const NEARLY_FULL = 0.97
/** Our estimate is high, but no text has this few tokens for its length. */
const FAR_BELOW = 0.4
/** Ollama's smallest window, by our estimate. */
const SMALLEST_TRUNCATED = 4000

/** Whether the window ran out although the server didn't say so: it cut the reply at its edge, or the prompt's start. */
export const ranOutOfWindow = ({ ending, usage }: Draft, endpoint: Endpoint, prompt: Prompt): boolean => {
  if (ending === "cap" && usage.output < (endpoint.maxTokens ?? Infinity))
    if (totalTokens(usage) >= windowOf(endpoint) * NEARLY_FULL) return true
  if (!endpoint.quirks.truncatesPrompts || promptTokens(usage) === 0) return false
  const sent = estimateFixedTokens(prompt.system, prompt.tools) + estimateTokens(prompt.messages)
  return sent > SMALLEST_TRUNCATED && promptTokens(usage) < sent * FAR_BELOW
}
