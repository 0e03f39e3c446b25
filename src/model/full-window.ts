import type { Endpoint } from "../config/endpoint.ts"
import { windowOf } from "../config/endpoint.ts"
import { Partial } from "../domain/failure.ts"
import { estimateFixedTokens, estimateTokens } from "../domain/tokens.ts"
import { promptTokens, totalTokens } from "../domain/usage.ts"
import type { Draft } from "./draft.ts"
import type { Prompt } from "./model.ts"

const NEARLY_FULL = 0.97
/** Our estimate is high, but no text has this few tokens for its length. */
const FAR_BELOW = 0.4
/** Ollama's smallest window, by our estimate. */
const SMALLEST_TRUNCATED = 4000

const overflow = (message: string): Partial => new Partial({ reason: "context_overflow", message })

/** A window that ran out although the server didn't say so: it cut the reply at its edge, or the prompt's start. */
export const silentOverflow = ({ ending, usage }: Draft, endpoint: Endpoint, prompt: Prompt): Partial | undefined => {
  const isCutEarly = ending === "cap" && usage.output < (endpoint.maxTokens ?? Infinity)
  if (isCutEarly && totalTokens(usage) >= windowOf(endpoint) * NEARLY_FULL)
    return overflow("The reply ran into the end of the model's context window.")
  const read = promptTokens(usage)
  if (!endpoint.quirks.truncatesPrompts || read === 0) return undefined
  const sent = estimateFixedTokens(prompt.system, prompt.tools) + estimateTokens(prompt.messages)
  return sent > SMALLEST_TRUNCATED && read < sent * FAR_BELOW
    ? overflow(`Ollama read only ${read} tokens of a longer prompt. Raise OLLAMA_CONTEXT_LENGTH on its server.`)
    : undefined
}
