import type { FileEdit, ToolResult } from "../domain/events.ts"
import { firstCodePoints, formatDuration, oneLine, plural, printable } from "../domain/text.ts"
import type { Result } from "../domain/wire.ts"
import { labelOf } from "./activity.ts"
import { diffLines } from "./diff.ts"
import type { Paint, Style } from "./style.ts"
import { formatCost } from "./style.ts"

const DIFF_LINES = 24
const ERROR_LINES = 4

export interface Pen {
  readonly paint: Paint
  readonly columns: number
}

const detail = ({ paint, columns }: Pen, style: Style, line: string): string => {
  const width = Math.max(10, columns - 5)
  return `    ${paint(style, firstCodePoints(printable(line.slice(0, width * 4)).replaceAll("\t", "  "), width))}`
}

export const diffStyleOf = (line: string): "green" | "red" | "dim" =>
  line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim"

const editLines = (pen: Pen, { before, after }: FileEdit): Array<string> => {
  const lines = diffLines(before, after).filter((line) => !line.startsWith("\\"))
  const shown = lines.slice(0, DIFF_LINES).map((line) => detail(pen, diffStyleOf(line), line))
  const more = lines.length - DIFF_LINES
  return more > 0 ? [...shown, detail(pen, "dim", `… ${plural(more, "more line")}`)] : shown
}

/** A finished call, with the end of its error or its edit. */
export const callLines = (pen: Pen, { call, isError, durationMs, output, edit }: ToolResult): Array<string> => {
  const time = formatDuration(durationMs)
  const label = oneLine(labelOf(call), Math.max(10, pen.columns - time.length - 4))
  const mark = isError ? pen.paint("red", "✗") : pen.paint("green", "✓")
  const lastLines = isError ? output.trimEnd().split("\n").slice(-ERROR_LINES) : []
  return [
    `${mark} ${label} ${pen.paint("dim", time)}`,
    ...lastLines.map((line) => detail(pen, "dim", line)),
    ...(edit ? editLines(pen, edit) : []),
  ]
}

export const closingLines = ({ paint, columns }: Pen, result: Result): Array<string> => {
  const { failure, worktree, changed_files = [], changed_tests = [], cost_usd } = result
  const outcome = failure ? paint("red", `✗ ${failure.type} (${failure.reason})`) : paint("green", "✓ done")
  const facts = [
    plural(result.turns, "turn"),
    plural(result.tokens.total, "token"),
    ...(cost_usd === undefined ? [] : [formatCost(cost_usd)]),
    ...(changed_files.length > 0 ? [`${plural(changed_files.length, "file")} changed`] : []),
    formatDuration(result.duration_ms),
  ]
  return [
    "",
    ...(changed_tests.length > 0
      ? [paint("yellow", oneLine(`! Tests changed: ${changed_tests.join(", ")}`, columns))]
      : []),
    ...(worktree ? [printable(`The work is in ${worktree.path}, on the branch ${worktree.branch}.`)] : []),
    `${outcome} ${paint("dim", `· ${facts.join(" · ")}`)}`,
  ]
}
