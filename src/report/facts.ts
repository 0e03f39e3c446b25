import { EXIT } from "../domain/failure.ts"
import { formatDuration, plural } from "../domain/text.ts"
import type { Digest } from "./digest.ts"

export const NO_RESULT = "The stream ends without a result: the run was killed, or its output was cut."

export const isSuccess = ({ result }: Digest): boolean => result?.exit_code === EXIT.done

export const headlineOf = ({ result }: Digest): string => {
  if (!result) return "No result"
  const names: Readonly<Record<number, string>> = {
    [EXIT.done]: "Done",
    [EXIT.requeue]: "To be requeued",
    [EXIT.interrupted]: "Interrupted",
  }
  return `${names[result.exit_code] ?? "Failed"} (exit ${result.exit_code})`
}

/** The rows of a report's summary. Values may hold any text. */
export const factsOf = (digest: Digest): Array<readonly [name: string, value: string]> => {
  const { tokens, failure, turns, cost_usd, denials, changed_files, worktree, replayed, duration_ms } =
    digest.result ?? {}
  const parts =
    tokens &&
    `${tokens.input ?? 0} in, ${tokens.output ?? 0} out, ${tokens.cache_read ?? 0} cache read, ${tokens.cache_write ?? 0} cache write`
  const facts = {
    Failure: failure && `${failure.type}: ${failure.reason}`,
    Model: digest.model + (replayed ? " (replayed)" : ""),
    Session: digest.sessionId,
    Time: `${formatDuration(duration_ms ?? digest.end - (digest.start ?? 0))} (model ${formatDuration(digest.modelMs)}, tools ${formatDuration(digest.toolMs)})`,
    Turns: turns?.toString(),
    Tokens: tokens && `${tokens.total ?? 0} (${parts})`,
    Cost: cost_usd === undefined ? undefined : `$${cost_usd.toFixed(4)}`,
    Denials: denials?.map(({ rule }) => rule).join(", "),
    "Changed files": changed_files?.join(", "),
    Branch: worktree?.branch,
    Skipped: digest.unreadableLines > 0 ? `${plural(digest.unreadableLines, "line")} with no event` : undefined,
  }
  return Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value] as const] : []))
}
