import { clip, oneLine, printable } from "../domain/text.ts"
import type { Block, Cell, Section, Tone } from "./blocks.ts"
import type { Digest } from "./digest.ts"
import { pullRequestOf, reportOf, skippedLinesNote } from "./evidence.ts"
import type { Runs } from "./runs.ts"
import { headlineOf, isSuccess, totalOf } from "./verdict.ts"

// All text from the run goes inside code, where no link, image, mention or HTML is live.

/** Keeps the whole under the 65,536 characters of a GitHub comment. */
const PAGE_CHARS = 62_000
const SIGNS: Readonly<Record<Tone, string>> = { good: "✅ ", bad: "❌ ", warn: "⚠️ ", plain: "" }

const backticksFor = (text: string, least: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least))

/** A page doesn't wrap the lines of a code block, so they are broken at a space within 100 columns. */
const wrapped = (text: string): string => text.replace(/(?=.{101})(.{1,100}) /g, "$1\n")

const fenced = (given: string, room: number): string => {
  // A fence is longer than any run of backticks inside it, so a long run would cost three times its length.
  const text = clip(given.replace(/`{20,}/g, "`".repeat(20)), Math.max(200, room))
    .replace(/^\n+/, "")
    .trimEnd()
  const fence = backticksFor(text, 3)
  return `${fence}text\n${text}\n${fence}`
}

const inline = (given: string): string => {
  const text = oneLine(given, 500)
  const ticks = backticksFor(text, 1)
  return ticks.length === 1 && text ? `\`${text}\`` : `${ticks} ${text} ${ticks}`
}

/** A table splits on a bar before it looks for code, and some renderers let a backslash undo its escape. */
const cellOf = (cell: Cell): string =>
  typeof cell === "string" ? inline(cell.replaceAll("|", "¦")) : SIGNS[cell.tone] + cell.label

const rowOf = (cells: ReadonlyArray<string>): string => `| ${cells.join(" | ")} |`

/** As many of `items` as fit, and word of the rest. */
const fitted = <A>(items: ReadonlyArray<A>, write: (item: A) => string, room: number, separator: string): string => {
  let text = ""
  for (const [at, item] of items.entries()) {
    const piece = write(item)
    if (text.length + piece.length > room)
      return `${text}\n\n… and ${items.length - at} more, which the HTML report has.`
    text += text && piece ? separator + piece : piece
  }
  return text
}

const blockOf = (block: Block, room: number): string => {
  switch (block._tag) {
    case "Note":
      return block.note
    case "Prose":
      return fenced(wrapped(printable(clip(block.text, PAGE_CHARS))), room)
    case "Output":
      return fenced(printable(block.text), room)
    case "Table": {
      const head = `${rowOf(block.heads)}\n${rowOf(block.heads.map(() => "---"))}`
      return `${head}\n${fitted(block.rows, (row) => rowOf(row.map(cellOf)), room, "\n")}`
    }
    case "Remark":
      return `${cellOf(block.kind)} at ${inline(block.place)}: ${inline(block.about)}\n\n${blockOf({ _tag: "Prose", text: block.text }, room / 4)}`
    case "Patch":
      return ""
  }
}

const sectionOf = ({ title, tone = "plain", blocks }: Section, room: number): string => {
  const share = (room - 300) / Math.min(2, blocks.length)
  return `### ${SIGNS[tone]}${title}\n\n${fitted(blocks, (block) => blockOf(block, share - 100), room, "\n\n")}`
}

/** Gives each section all the room that it asks for, unless the page would then be too long. */
const page = (parts: ReadonlyArray<string | Section>): string => {
  const within = (room: number): string => {
    const text = parts.map((part) => (typeof part === "string" ? part : sectionOf(part, room))).join("\n\n")
    return text.length <= PAGE_CHARS || room < 500 ? text : within(room * 0.75)
  }
  return within(PAGE_CHARS)
}

const headingOf = (run: Digest): string => `## ${SIGNS[isSuccess(run) ? "good" : "bad"]}${headlineOf(run)}`

const pageOf = (runs: Runs, partsOf: (run: Digest) => ReadonlyArray<string | Section>): string =>
  page([
    ...(runs.count > 1 ? [`# ${SIGNS[isSuccess(runs) ? "good" : "bad"]}${totalOf(runs)}`] : []),
    ...runs.shown.flatMap(partsOf),
    ...skippedLinesNote(runs.skippedLines).map((block) => blockOf(block, PAGE_CHARS)),
  ])

export const markdownReport = (runs: Runs): string => pageOf(runs, (run) => [headingOf(run), ...reportOf(run)])

/** A green run leads with what it changed, and a red one with its failure. */
export const pullRequestReport = (runs: Runs): string =>
  pageOf(runs, (run) =>
    isSuccess(run) && runs.count === 1
      ? [...pullRequestOf(run), SIGNS.good + headlineOf(run)]
      : [headingOf(run), ...pullRequestOf(run)],
  )
