import { clip, formatDuration, oneLine, plural, printable } from "../domain/text.ts"
import type { Digest, Step } from "./digest.ts"
import { factsOf, headlineOf, isSuccess, NO_RESULT } from "./facts.ts"

const ANSWER_CHARS = 1_000_000

const STYLE = `
:root { color-scheme: light dark; --model: #5b7fd6; --tool: #2e9e6b; --error: #d6453d; --notice: #d69a2d; --faint: #8882; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; border-left: .35rem solid var(--color); padding-left: .7rem; }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .5rem; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1.5rem; }
dt, .time, .subject, h3 { color: #888; }
dd { margin: 0; overflow-wrap: anywhere; }
h3 { font-size: .8rem; margin: .5rem 0 .2rem; }
pre { background: var(--faint); margin: 0 0 .6rem; padding: .6rem .8rem; border-radius: 6px; font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere; }
details { border-top: 1px solid var(--faint); }
summary { display: grid; grid-template-columns: minmax(0, 5fr) 4fr 5.5rem; gap: 1rem; align-items: center; padding: .25rem 0; cursor: pointer; }
summary:hover { background: var(--faint); }
.label { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.time { text-align: right; font-variant-numeric: tabular-nums; }
.bar { display: block; height: .7rem; min-width: 3px; border-radius: 2px; background: var(--color); }
.model { --color: var(--model); } .tool { --color: var(--tool); } .error { --color: var(--error); } .notice { --color: var(--notice); }
`

const escaped = (text: string): string => printable(text).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)

const pre = (text: string): string => `<pre>\n${escaped(text)}</pre>`

const row = (step: Step, { start = 0, end }: Digest): string => {
  const percent = (ms: number): string => `${((100 * ms) / Math.max(1, end - start)).toFixed(2)}%`
  const isOpen = step.state === "open"
  const ms = (isOpen ? end : step.end) - step.start
  const subject = step.subject || oneLine(step.kind === "model" ? step.output : "", 120)
  const parts = Object.entries({ Input: step.input, Output: step.output }).filter(([, text]) => text)
  return `<details class="${step.state === "ok" ? step.kind : "error"}"><summary>
<span class="label">${step.state === "error" ? "✗ " : ""}<b>${escaped(step.name)}</b> <span class="subject">${escaped(subject)}</span></span>
<span><span class="bar" style="margin-left:${percent(step.start - start)};width:${percent(ms)}"></span></span>
<span class="time">${isOpen ? "no result" : formatDuration(ms)}</span></summary>
${parts.map(([title, text]) => `<h3>${title}</h3>${pre(text)}`).join("")}</details>`
}

const head = (digest: Digest): string => {
  const { result } = digest
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>hermes run: ${headlineOf(digest)}</title>
<style>${STYLE}</style>
<h1 class="${isSuccess(digest) ? "tool" : "error"}">${headlineOf(digest)}</h1>
${result ? (result.error ? pre(result.error) : "") : `<p>${NO_RESULT}</p>`}
<dl>${factsOf(digest)
    .map(([name, value]) => `<dt>${name}</dt><dd>${escaped(value)}</dd>`)
    .join("\n")}</dl>
${result?.text ? `<h2>${isSuccess(digest) ? "Answer" : "Last reply"}</h2>${pre(clip(result.text, ANSWER_CHARS))}` : ""}
<h2>Timeline</h2>
`
}

/** One page with no script, which its own policy forbids to load anything. In pieces, so that it is never held whole. */
export function* htmlReport(digest: Digest): Generator<string> {
  const { steps, stepCount } = digest
  const omitted = stepCount - steps.length
  yield head(digest)
  for (const [at, step] of steps.entries()) {
    if (omitted > 0 && at === steps.length / 2) yield `<p>… ${plural(omitted, "step")} left out …</p>\n`
    yield `${row(step, digest)}\n`
  }
  yield "</html>\n"
}
