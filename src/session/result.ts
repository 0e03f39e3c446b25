import * as Exit from "effect/Exit"
import * as Struct from "effect/Struct"
import type { Failure } from "../domain/failure.ts"
import { EXIT, exitCodeOf, failureOf, Partial } from "../domain/failure.ts"
import type { Tally } from "../domain/tally.ts"
import { totalTokens } from "../domain/usage.ts"
import type { Result } from "../domain/wire.ts"
import type { Answer } from "../turn/gates/gate.ts"

export interface Conclusion {
  readonly exit: Exit.Exit<Answer, Failure>
  /** Why the turn was cancelled, if it was. That outranks its own ending. */
  readonly cancelled: Failure | undefined
  readonly durationMs: number
}

const failureIn = ({ exit, cancelled }: Conclusion, tally: Readonly<Tally>): Failure | undefined => {
  const failure = cancelled ?? (Exit.isFailure(exit) ? failureOf(exit.cause) : undefined)
  // InitFailed promises that nothing ran.
  return failure?._tag === "InitFailed" && tally.hasReplied
    ? new Partial({ reason: failure.reason, message: failure.message })
    : failure
}

/** All that the result says comes from how the turn ended and from the fold over its events. */
export const resultOf = (conclusion: Conclusion, tally: Readonly<Tally>): Result => {
  const { exit, durationMs } = conclusion
  const { sessionId = "", requeues = false, structured } = tally.facts
  const failure = failureIn(conclusion, tally)
  const answer = Exit.isSuccess(exit) && !failure ? exit.value : undefined
  const { input, output, cache_read, cache_write } = tally.usage
  return {
    session_id: sessionId,
    exit_code: failure ? exitCodeOf(failure, { requeues }) : EXIT.done,
    text: answer?.text ?? tally.text,
    tokens: { input, output, total: totalTokens(tally.usage), cache_read, cache_write },
    duration_ms: Math.max(0, durationMs),
    error: failure?.message,
    failure: failure && {
      type: failure._tag,
      reason: failure.reason,
      retryable: failure._tag === "RateLimited",
      retry_after_ms: failure._tag === "RateLimited" ? failure.retryAfterMs : undefined,
    },
    turns: tally.turns,
    denials: tally.denials,
    cost_usd: tally.costUsd,
    structured: answer ? answer.structured : structured,
    ...Struct.pick(tally.facts, "replayed", "changed_files", "diff", "checks", "changed_tests", "worktree"),
  }
}
