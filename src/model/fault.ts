import { type Failure, Partial } from "../domain/failure.ts"
import { oneLine } from "../domain/text.ts"
import type { Draft } from "./draft.ts"

const partial = (reason: Partial["reason"], message: string): Partial => new Partial({ reason, message })

/** Why a draft can't be used, if it can't. The end of a connection proves nothing: only a proper ending does. */
export const faultOf = (draft: Draft, text: string, mayBeCut = false): Failure | undefined => {
  if (draft.failure) return draft.failure
  const hasCalls = draft.calls.length > 0
  switch (draft.ending) {
    case undefined:
      return partial("stream_cut", "The provider's stream ended before the reply did.")
    case "unknown":
      return partial("stream_cut", `The reply ended for an unknown reason, "${draft.endingWord.slice(0, 80)}".`)
    case "refusal":
      return partial(
        "refusal",
        `The model or the provider's filter refused to answer${draft.refusalCategory ? ` (${oneLine(draft.refusalCategory, 80)})` : ""}.`,
      )
    case "full":
      return partial("context_overflow", "The model's context window is full.")
    case "bad_call":
      return partial("malformed_call", "The provider found the model's tool call invalid.")
    case "cap":
      return hasCalls || mayBeCut
        ? undefined
        : partial("output_limit", "The reply was cut off at the model's token cap.")
    case "tool_calls":
      return hasCalls ? undefined : partial("stream_cut", "The reply announced a tool call that never came.")
    case "stop":
      return hasCalls || text.trim()
        ? undefined
        : partial("empty_reply", "The model replied with no text and no tool call.")
  }
}
