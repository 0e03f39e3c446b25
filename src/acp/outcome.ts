import { type PromptResponse, RequestError, type StopReason } from "@agentclientprotocol/sdk"
import * as Either from "effect/Either"
import type { Failure, InitFailed } from "../domain/failure.ts"
import type { Result } from "../domain/wire.ts"

const STOP_REASONS: Partial<Record<Failure["reason"], StopReason>> = {
  turns: "max_turn_requests",
  tokens: "max_tokens",
  output_limit: "max_tokens",
  refusal: "refusal",
}

const INTERNAL_ERROR = -32603
const NOT_FOUND = -32002

/** A failed turn is never `end_turn`: where the protocol has no stop reason for it, it is an error. */
export const responseTo = (given: Result): Either.Either<PromptResponse, RequestError> => {
  const result = { type: "result", ...given, timestamp: Date.now() }
  const { failure, error = "" } = result
  const stopReason = !failure ? "end_turn" : failure.type === "Interrupted" ? "cancelled" : STOP_REASONS[failure.reason]
  return stopReason
    ? Either.right({ stopReason, _meta: { result } })
    : Either.left(new RequestError(INTERNAL_ERROR, error, { result }))
}

export const sessionError = ({ reason, message }: Pick<InitFailed, "reason" | "message">): RequestError =>
  new RequestError(reason === "session" ? NOT_FOUND : INTERNAL_ERROR, message, {
    failure: { type: "InitFailed", reason, retryable: false },
  })
