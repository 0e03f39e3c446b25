import * as Exit from "effect/Exit"
import { EXIT, exitCodeOf, type Failure, failureOf, Partial } from "../domain/failure.ts"
import type { Tally } from "../domain/tally.ts"
import { totalTokens } from "../domain/usage.ts"
import type { ResultEvent } from "../domain/wire.ts"
import type { Answer } from "../turn/gates.ts"

export type Result = Omit<ResultEvent, "type" | "timestamp">

/** What the run's resources add to the result as they open and close. */
export interface Findings extends Pick<Result, "replayed" | "changed_files" | "worktree"> {
  /** Whether the caller can requeue, and so gets 75. */
  readonly requeues: boolean
}

export interface Ending {
  readonly sessionId: string
  readonly exit: Exit.Exit<Answer, Failure>
  /** A signal, or a failure of the output or the record. It outranks the turn's own ending. */
  readonly overruling: Failure | undefined
  readonly tally: Readonly<Tally>
  readonly findings: Findings
  readonly durationMs: number
}

const failureIn = ({ exit, overruling, tally }: Ending): Failure | undefined => {
  const failure = overruling ?? (Exit.isFailure(exit) ? failureOf(exit.cause) : undefined)
  // InitFailed promises that nothing ran.
  return failure?._tag === "InitFailed" && tally.hasReplied
    ? new Partial({ reason: failure.reason, message: failure.message })
    : failure
}

export const resultOf = (ending: Ending): Result => {
  const { exit, tally } = ending
  const { requeues, ...findings } = ending.findings
  const failure = failureIn(ending)
  const answer = Exit.isSuccess(exit) && !failure ? exit.value : undefined
  const { input, output, cache_read, cache_write } = tally.usage
  return {
    session_id: ending.sessionId,
    exit_code: failure ? exitCodeOf(failure, { requeues }) : EXIT.done,
    text: answer?.text ?? tally.text,
    tokens: { input, output, total: totalTokens(tally.usage), cache_read, cache_write },
    duration_ms: Math.max(0, ending.durationMs),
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
    structured: answer?.structured,
    ...findings,
  }
}
