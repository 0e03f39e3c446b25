import type { Failure, Reason } from "../domain/failure.ts"
import { EXIT } from "../domain/failure.ts"
import type { Digest } from "./digest.ts"
import { countOf } from "./findings.ts"
import type { Runs } from "./runs.ts"

const OUTCOMES: Readonly<Record<number, string>> = {
  [EXIT.done]: "Done",
  [EXIT.requeue]: "To be requeued",
  [EXIT.interrupted]: "Interrupted",
}

/** By reason and, failing that, by type. */
const CAUSES: ReadonlyMap<string, string> = new Map<Reason<"Partial"> | Failure["_tag"], string>([
  ["verify", "a check fails"],
  ["check_changed", "a check passes only with changed tests"],
  ["unchanged", "nothing was changed"],
  ["schema", "the answer has the wrong form"],
  ["judge", "the judge refused the work"],
  ["denied", "a call was denied"],
  ["gave_up", "the agent gave up"],
  ["loop", "the agent went round in circles"],
  ["Partial", "the turn did not finish"],
  ["RateLimited", "the provider could not serve the run"],
  ["BudgetExceeded", "a budget ran out"],
  ["InitFailed", "the run could not start"],
])

const causeOf = ({ result, review }: Digest): string | undefined => {
  const { failure, checks = [], changed_tests = [] } = result ?? {}
  if (review && (!failure || failure.reason === "findings")) return `the review has ${countOf(review.findings)}`
  if (failure) return CAUSES.get(failure.reason) ?? CAUSES.get(failure.type)
  if (checks.length === 0 || checks.some(({ after }) => after !== 0)) return undefined
  const passing = checks.length === 1 ? "the check passes" : `all ${checks.length} checks pass`
  return changed_tests.length > 0 ? `${passing}, and tests were changed` : passing
}

export const isSuccess = ({ exitCode }: { readonly exitCode: number }): boolean => exitCode === EXIT.done

/** In our own words alone: no text of the run's is in it. */
export const headlineOf = (run: Digest): string => {
  if (!run.result) return "No result"
  const cause = causeOf(run)
  return `${OUTCOMES[run.exitCode] ?? "Failed"} (exit ${run.exitCode})${cause ? `: ${cause}` : ""}`
}

/** For a file of several runs. */
export const totalOf = ({ count, failed, shown }: Runs): string =>
  (failed > 0 ? `${failed} of ${count} runs failed` : `All ${count} runs are done`) +
  (count > shown.length ? ` (${shown.length} are shown)` : "")

export const NO_RESULT = "The stream ends without a result: the run was killed, or its output was cut."
