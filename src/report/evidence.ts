import { posix } from "node:path"
import { formatDuration, plural } from "../domain/text.ts"
import { formatCost } from "../sinks/style.ts"
import type { Block, Cell, Label, Section, Tone } from "./blocks.ts"
import { label, note, prose, section, tableOf } from "./blocks.ts"
import type { Digest } from "./digest.ts"
import type { Severity } from "./findings.ts"
import { placeOf, worstFirst } from "./findings.ts"
import type { FilePatch } from "./patch.ts"
import { filePatchesOf } from "./patch.ts"
import { isSuccess, NO_RESULT } from "./verdict.ts"

const FAILED_CALLS_LISTED = 10
const TONES: Readonly<Record<Severity, Tone>> = { error: "bad", warning: "warn", note: "plain" }

const statusOf = (status: number | null): Label =>
  status === null ? label("not run") : status === 0 ? label("passed", "good") : label(`failed (exit ${status})`, "bad")

const why = ({ result }: Digest): Array<Section> => {
  if (!result) return section("Why it failed", [note(NO_RESULT)], "bad")
  return section("Why it failed", result.error ? [{ _tag: "Output", text: result.error }] : [], "bad")
}

const checks = ({ result }: Digest): Array<Section> => {
  const rows = (result?.checks ?? []).map(({ command, before, after, attempts }) => [
    command,
    statusOf(before),
    after === 0 && result?.failure?.reason === "check_changed"
      ? label("passed with changed tests", "warn")
      : statusOf(after),
    label(attempts),
  ])
  return section("Checks", tableOf(["Command", "Before", "After", "Attempts"], rows))
}

const judgement = ({ judgement: step }: Digest): Array<Section> => {
  if (!step) return []
  const verdict = step.state === "ok" ? label("passed", "good") : label("not passed", "bad")
  return section("Judge", [...tableOf(["Criteria", "Verdict"], [[step.subject, verdict]]), ...prose(step.output)])
}

const changedTests = ({ result }: Digest): Array<Section> => {
  const files = tableOf(
    ["File"],
    (result?.changed_tests ?? []).map((path) => [path]),
  )
  const advice = note("The run changed or deleted tests that were there before. Read these first.")
  return section("Changed tests", files.length > 0 ? [advice, ...files] : [], "warn")
}

const sizeOf = ({ status, lines }: FilePatch): Array<Cell> => {
  const count = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length
  return [label(status), label(lines[0]?.startsWith("Binary") ? "binary" : `+${count("+")} −${count("-")}`)]
}

const changes = ({ result, review, cwd }: Digest): Array<Block> => {
  const { changed_files: paths, diff = "" } = result ?? {}
  if (!paths?.length) return paths && !review ? [note("No file was changed.")] : []
  const files = filePatchesOf(diff)
  const whole = new Map(files.filter(({ isCut }) => !isCut).map((file) => [file.path, file]))
  const rows = paths.map((path) => {
    // The list's paths are from the working folder, and the diff's from the repository's root.
    const parts = posix.join(cwd, path).split("/")
    const file = parts.map((_, at) => whole.get(parts.slice(at).join("/"))).find(Boolean)
    return [path, ...(file ? sizeOf(file) : [label(""), label("")])]
  })
  const gaps = diff && rows.length > whole.size ? [note("The stream has only a part of the diff.")] : []
  return [...tableOf(["File", "", "Lines"], rows), ...gaps, { _tag: "Patch", files }]
}

const findings = ({ review }: Digest): Array<Section> =>
  section(
    "Findings",
    worstFirst(review?.findings ?? []).map((finding) => ({
      _tag: "Remark",
      kind: label(finding.severity, TONES[finding.severity]),
      place: placeOf(finding),
      about: finding.title,
      text: finding.body,
    })),
  )

const denials = ({ result, failedCalls }: Digest): Array<Section> => {
  const rows = (result?.denials ?? []).map(({ rule, tool_call_id = "" }) => [
    failedCalls.get(tool_call_id) ?? label("unknown"),
    rule,
  ])
  return section("Denied calls", tableOf(["Call", "Rule"], rows), "warn")
}

/** On the way to a green result, a call that fails is just the work. Checks and denials have sections of their own. */
const failedCalls = (run: Digest): Array<Section> => {
  const denied = new Set(run.result?.denials?.map(({ tool_call_id = "" }) => run.failedCalls.get(tool_call_id)))
  const calls = run.steps.flatMap(({ kind, state, name, subject }) =>
    kind === "tool" && state === "error" ? `${name} ${subject}` : [],
  )
  const rows = calls.filter((call) => !isSuccess(run) && !denied.has(call)).slice(-FAILED_CALLS_LISTED)
  return section(
    "Last failed calls",
    tableOf(
      ["Call"],
      rows.map((call) => [call]),
    ),
  )
}

const facts = (run: Digest, place: Record<string, string | undefined>): Array<Section> => {
  const { tokens, failure, turns, cost_usd, replayed, duration_ms = run.end - (run.start ?? 0) } = run.result ?? {}
  const { input = 0, output = 0, cache_read = 0, cache_write = 0, total = 0 } = tokens ?? {}
  const known: Record<string, Cell | undefined> = {
    Failure: failure && `${failure.type}: ${failure.reason}`,
    ...place,
    Cost: tokens && label(cost_usd === undefined ? (total > 0 ? "not known" : "none") : formatCost(cost_usd)),
    Tokens:
      tokens && label(`${total} (${input} in, ${output} out, ${cache_read} cache read, ${cache_write} cache write)`),
    Time: label(
      `${formatDuration(duration_ms)} (model ${formatDuration(run.modelMs)}, tools ${formatDuration(run.toolMs)})`,
    ),
    Turns: turns === undefined ? undefined : label(turns),
    Model: run.model + (replayed ? " (replayed)" : ""),
    Session: run.sessionId,
  }
  return section(
    "Run",
    tableOf(
      ["", ""],
      Object.entries(known).flatMap(([name, value]) => (value ? [[label(name), value]] : [])),
    ),
  )
}

const tools = (run: Digest): Array<Section> => {
  const rows = Array.from(run.tools, ([name, { calls, errors, ms }]) => [
    name,
    label(calls),
    label(errors),
    label(formatDuration(ms)),
  ])
  return section("Tools", tableOf(["Tool", "Calls", "Errors", "Time"], rows))
}

const answerOf = (run: Digest): Array<Block> => prose(run.review?.summary ?? run.result?.text)

/** What happened, with the evidence before the model's own account. */
export const reportOf = (run: Digest): Array<Section> => [
  ...why(run),
  ...section("Task", prose(run.query)),
  ...checks(run),
  ...judgement(run),
  ...changedTests(run),
  ...denials(run),
  ...section("Changes", changes(run)),
  ...section(run.review ? "Summary" : isSuccess(run) ? "Answer" : "Last reply", answerOf(run)),
  ...findings(run),
  ...failedCalls(run),
  ...facts(run, { Branch: run.result?.worktree?.branch, Worktree: run.result?.worktree?.path }),
  ...tools(run),
]

/** A pull request's body. Its readers have the diff, and no use for the paths of the machine that ran it. */
export const pullRequestOf = (run: Digest): Array<Section> => [
  ...why(run),
  ...section(run.review ? "Summary" : "What changed", [...answerOf(run), ...changes(run)]),
  ...section(run.review ? "Task" : "Why", prose(run.query)),
  ...findings(run),
  ...checks(run),
  ...judgement(run),
  ...changedTests(run),
  ...denials(run),
  ...facts(run, { Branch: run.result?.worktree?.branch }),
]

export const skippedLinesNote = (count: number): Array<Block> =>
  count > 0 ? [note(`${plural(count, "line")} with no event ${count === 1 ? "was" : "were"} skipped.`)] : []
