import { isRecord } from "effect/Predicate"
import { oneLine } from "../domain/text.ts"

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const

export type Style = keyof typeof CODES
export type Paint = (style: Style, text: string) => string

export const painter =
  (hasColor: boolean): Paint =>
  (style, text) =>
    hasColor ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text

export const CLEAR_LINE = "\r\x1b[2K"

const CELL_WIDTH = 100

/** Aligned columns, a row a line. */
export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): Array<string> => {
  const cells = rows.map((row) => row.map((cell) => (/^[!-~]*$/.test(cell) ? cell : oneLine(cell, CELL_WIDTH))))
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  )
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  )
}

/** What a tool call is about, in a few words. */
export const subjectOf = (input: Readonly<Record<string, unknown>> | undefined): string => {
  const main = input?.command ?? input?.pattern ?? input?.path ?? input?.goal ?? Object.values(input ?? {})[0] ?? ""
  const wordsFor = (value: unknown): string =>
    typeof value === "string" ? value : isRecord(value) ? subjectOf(value) : JSON.stringify(value)
  return [main].flat().map(wordsFor).join("; ")
}

/** A `--verify` command runs as a `terminal` call, but it is the caller's and not the model's. */
export const checkNameOf = (callId = ""): string | undefined => {
  if (callId.startsWith("verify_before_")) return "check (before)"
  if (callId.startsWith("verify_original_")) return "check (original tests)"
  return callId.startsWith("verify_") ? "check" : undefined
}

export const formatCost = (usd: number): string => `$${usd.toFixed(4)}`

/** Local time, to the second. */
export const formatTime = (epochMs: number): string =>
  new Date(epochMs - new Date(epochMs).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ")
