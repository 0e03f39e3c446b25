import { clip, formatDuration, oneLine, printable } from "../domain/text.ts"
import type { Digest } from "./digest.ts"
import { factsOf, headlineOf, isSuccess, NO_RESULT } from "./facts.ts"

// All text from the run goes inside code, where no link, image, mention or HTML is live.

/** Keeps the whole under the 65,536 characters of a GitHub comment. */
const ANSWER_CHARS = 30_000
const TOOLS_LISTED = 30
const FAILED_CALLS_LISTED = 10

const backticksFor = (text: string, least: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least))

const block = (given: string, limit: number): string => {
  const text = clip(printable(given).trim(), limit)
  const fence = backticksFor(text, 3)
  return `${fence}text\n${text}\n${fence}`
}

const inline = (given: string): string => {
  const text = oneLine(given, 500)
  const ticks = backticksFor(text, 1)
  return ticks.length === 1 && text ? `\`${text}\`` : `${ticks} ${text} ${ticks}`
}

/** A table splits on a bar before it looks for code, and some renderers let a backslash undo its escape. */
const cell = (text: string): string => inline(text.replaceAll("|", "¦"))

const tableOf = (heads: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string | number>>): string =>
  [heads, heads.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")

export const markdownReport = (digest: Digest): string => {
  const { result } = digest
  const tools = [...digest.tools]
    .slice(0, TOOLS_LISTED)
    .map(([name, { calls, errors, ms }]) => [cell(name), calls, errors, formatDuration(ms)])
  const failed = digest.steps.filter(({ state }) => state === "error").slice(-FAILED_CALLS_LISTED)
  const sections = [
    `## ${isSuccess(digest) ? "✅" : "❌"} ${headlineOf(digest)}`,
    result ? result.error && block(result.error, 2000) : NO_RESULT,
    tableOf(
      ["Run", ""],
      factsOf(digest).map(([name, value]) => [name, cell(value)]),
    ),
    result?.text && `### ${isSuccess(digest) ? "Answer" : "Last reply"}\n\n${block(result.text, ANSWER_CHARS)}`,
    tools.length > 0 && `### Tools\n\n${tableOf(["Tool", "Calls", "Errors", "Time"], tools)}`,
    failed.length > 0 &&
      `### Last failed calls\n\n${failed.map(({ name, subject }) => `- ${inline(`${name} ${subject}`)}`).join("\n")}`,
  ]
  return `${sections.filter(Boolean).join("\n\n")}\n`
}
