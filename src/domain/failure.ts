import * as Cause from "effect/Cause"
import * as Data from "effect/Data"
import * as Option from "effect/Option"

const SETUP_REASONS = [
  "credentials",
  "auth",
  "model",
  "tls",
  "config",
  "session",
  "skill",
  "worktree",
  "sandbox",
  "mcp",
] as const

export const REASONS = {
  Interrupted: ["sigint", "sigterm", "sighup", "cancelled"],
  RateLimited: ["rate_limit", "overloaded", "server_error", "timeout", "connection", "billing"],
  Partial: [
    "stream_cut",
    "output_limit",
    "refusal",
    "empty_reply",
    "rejected",
    "context_overflow",
    "malformed_call",
    "gave_up",
    "loop",
    "verify",
    "check_changed",
    "unchanged",
    "schema",
    "judge",
    "findings",
    "denied",
    "unreported",
    "replay",
    "output_closed",
    "storage",
    "defect",
    ...SETUP_REASONS,
  ],
  BudgetExceeded: ["turns", "time", "tokens", "cost"],
  InitFailed: SETUP_REASONS,
} as const

export type Reason<Type extends keyof typeof REASONS> = (typeof REASONS)[Type][number]

type Fields<Type extends keyof typeof REASONS> = { readonly reason: Reason<Type>; readonly message: string }

/** A signal or the caller asked the run to stop. */
export class Interrupted extends Data.TaggedError("Interrupted")<Fields<"Interrupted">> {}

/** The provider can't serve us now; the same run may work later. */
export class RateLimited extends Data.TaggedError("RateLimited")<
  Fields<"RateLimited"> & { readonly retryAfterMs?: number | undefined }
> {}

/** The turn began and did not finish. */
export class Partial extends Data.TaggedError("Partial")<Fields<"Partial">> {}

/** A limit that the caller set was reached. */
export class BudgetExceeded extends Data.TaggedError("BudgetExceeded")<Fields<"BudgetExceeded">> {}

/** The run could not start, and nothing ran. */
export class InitFailed extends Data.TaggedError("InitFailed")<Fields<"InitFailed">> {}

export type Failure = Interrupted | RateLimited | Partial | BudgetExceeded | InitFailed

export const EXIT = { done: 0, failed: 1, usage: 2, requeue: 75, interrupted: 130 } as const

/** Exhaustive: a sixth failure does not compile until it has an exit code. */
export const exitCodeOf = (failure: Failure, caller: { readonly requeues: boolean }): 1 | 75 | 130 => {
  switch (failure._tag) {
    case "Interrupted":
      return EXIT.interrupted
    case "RateLimited":
      return caller.requeues ? EXIT.requeue : EXIT.failed
    case "Partial":
    case "BudgetExceeded":
    case "InitFailed":
      return EXIT.failed
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export const defect = (thrown: unknown): Partial =>
  new Partial({ reason: "defect", message: `Internal error: ${messageOf(thrown)}` })

export const cancelled = (): Interrupted =>
  new Interrupted({ reason: "cancelled", message: "Cancelled by the caller." })

export const failureOf = (cause: Cause.Cause<Failure>): Failure =>
  Option.getOrElse(Cause.failureOption(cause), () =>
    Cause.isInterruptedOnly(cause) ? cancelled() : defect(Cause.squash(cause)),
  )

/** The failure that a result describes. */
export const failureFrom = (
  described: { readonly type: Failure["_tag"]; readonly reason: string; readonly retry_after_ms?: number | undefined },
  message: string,
): Failure => {
  const among = <A extends string>(reasons: readonly [A, ...Array<A>]): { reason: A; message: string } => ({
    reason: reasons.find((each) => each === described.reason) ?? reasons[0],
    message,
  })
  switch (described.type) {
    case "Interrupted":
      return new Interrupted(among(REASONS.Interrupted))
    case "RateLimited":
      return new RateLimited({ ...among(REASONS.RateLimited), retryAfterMs: described.retry_after_ms })
    case "BudgetExceeded":
      return new BudgetExceeded(among(REASONS.BudgetExceeded))
    case "InitFailed":
      return new InitFailed(among(REASONS.InitFailed))
    default:
      return new Partial(among(REASONS.Partial))
  }
}

export const badConfig = (message: string): InitFailed => new InitFailed({ reason: "config", message })
