import { clip, formatDuration, oneLine, plural, printable } from "../domain/text.ts"
import { diffStyleOf } from "../sinks/lines.ts"
import { formatCost } from "../sinks/style.ts"
import type { Block, Cell, Section } from "./blocks.ts"
import type { Digest, TimelineRow } from "./digest.ts"
import { reportOf, skippedLinesNote } from "./evidence.ts"
import { STYLE } from "./html-style.ts"
import type { FilePatch } from "./patch.ts"
import type { Runs } from "./runs.ts"
import { headlineOf, isSuccess, totalOf } from "./verdict.ts"

const TEXT_CHARS = 1_000_000
/** A longer file's diff is folded away until it is clicked. */
const OPEN_DIFF_LINES = 150

/** `#` and `:` too, so that the page holds no workflow command if it is printed to a CI log. */
const escaped = (text: string): string =>
  printable(clip(text, TEXT_CHARS)).replace(/[&<>"'#:]/g, (char) => `&#${char.charCodeAt(0)};`)

const pre = (text: string): string => `<pre>\n${escaped(text)}</pre>`

const cellOf = (cell: Cell): string => {
  if (typeof cell === "string") return `<code>${escaped(cell)}</code>`
  return cell.tone === "plain" ? cell.label : `<span class="tag ${cell.tone}">${cell.label}</span>`
}

const patchOf = ({ path, lines }: FilePatch): string => {
  const spans = lines.map(
    (line) => `<span class="${line.startsWith("@") ? "at" : diffStyleOf(line)}">${escaped(line)}</span>`,
  )
  return `<details class="patch"${lines.length <= OPEN_DIFF_LINES ? " open" : ""}><summary>${cellOf(path)}</summary><pre>${spans.join("")}</pre></details>`
}

const blockOf = (block: Block): string => {
  switch (block._tag) {
    case "Note":
      return `<p>${block.note}</p>`
    case "Prose":
      return `<p>${escaped(block.text.trim())}</p>`
    case "Output":
      return pre(block.text)
    case "Table": {
      const head = block.heads.some(Boolean) ? `<tr>${block.heads.map((head) => `<th>${head}`).join("")}` : ""
      return `<table>${head}${block.rows.map((row) => `<tr>${row.map((cell) => `<td>${cellOf(cell)}`).join("")}`).join("\n")}</table>`
    }
    case "Remark": {
      const { kind, place, about, text } = block
      return `<article class="${kind.tone}"><span class="tag">${kind.label}</span> <b>${escaped(about)}</b><br>${cellOf(place)}<p>${escaped(text)}</p></article>`
    }
    case "Patch":
      return block.files.map(patchOf).join("\n")
  }
}

const sectionOf = ({ title, tone = "plain", blocks }: Section): string =>
  `<section class="${tone}"><h2>${title}</h2>${blocks.map(blockOf).join("\n")}</section>\n`

const stepOf = (step: TimelineRow, { start = 0, end }: Digest): string => {
  const percent = (ms: number): string => `${((100 * ms) / Math.max(1, end - start)).toFixed(2)}%`
  const isOpen = step.state === "open"
  const ms = (isOpen ? end : step.end) - step.start
  const subject = step.subject || oneLine(step.kind === "model" ? step.output : "", 120)
  const parts = Object.entries({ Input: step.input, Output: step.output }).filter(([, text]) => text)
  return `<details class="step ${step.state === "ok" ? step.kind : "bad"}${step.parent ? " nested" : ""}"><summary>
<span class="label">${step.state === "error" ? "✗ " : ""}<b>${escaped(step.name)}</b> <span class="subject">${escaped(subject)}</span></span>
<span><span class="bar" style="margin-left:${percent(step.start - start)};width:${percent(ms)}"></span></span>
<span class="time">${isOpen ? "no result" : formatDuration(ms)}</span></summary>
${parts.map(([title, text]) => `<h3>${title}</h3>${pre(text)}`).join("")}</details>\n`
}

const banner = (isGood: boolean, headline: string, below = ""): string =>
  `<header class="${isGood ? "good" : "bad"}"><h1>${headline}</h1>${below && `<p>${escaped(below)}</p>`}</header>\n`

const glanceAt = ({ model, result }: Digest): string =>
  [
    result?.changed_files?.length && `${plural(result.changed_files.length, "file")} changed`,
    result?.cost_usd !== undefined && formatCost(result.cost_usd),
    result?.duration_ms !== undefined && formatDuration(result.duration_ms),
    model,
  ]
    .filter(Boolean)
    .join(" · ")

function* runOf(run: Digest): Generator<string> {
  const { steps, stepCount } = run
  const omitted = stepCount - steps.length
  yield `<main>${banner(isSuccess(run), headlineOf(run), glanceAt(run))}`
  yield* reportOf(run).map(sectionOf)
  if (steps.length > 0) yield "<section><h2>Timeline</h2>\n"
  for (const [at, step] of steps.entries()) {
    if (omitted > 0 && at === steps.length / 2) yield `<p>… ${plural(omitted, "step")} left out …</p>\n`
    yield stepOf(step, run)
  }
  yield `${steps.length > 0 ? "</section>" : ""}</main>\n`
}

/** One page with no script, which its own policy forbids to load anything. In pieces, so that it is never held whole. */
export function* htmlReport(runs: Runs): Generator<string> {
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>hermes run: ${runs.count > 1 ? totalOf(runs) : runs.shown.map(headlineOf).join()}</title>
<style>${STYLE}</style>
${runs.count > 1 ? banner(isSuccess(runs), totalOf(runs)) : ""}`
  for (const run of runs.shown) yield* runOf(run)
  yield `${skippedLinesNote(runs.skippedLines).map(blockOf).join("")}</html>\n`
}
