import * as Effect from "effect/Effect"
import * as Sink from "effect/Sink"
import type { FileEdit, RunEvent, ToolResult } from "../domain/events.ts"
import { inputOf } from "../domain/history.ts"
import type { ToolCall } from "../domain/message.ts"
import { firstCodePoints, formatDuration, oneLine, plural, printable } from "../domain/text.ts"
import { totalTokens } from "../domain/usage.ts"
import { diffLines } from "./diff.ts"
import { type EventSink, renderingSink } from "./sink.ts"
import { type Screen, screen, writeOut } from "./stdio.ts"
import { CLEAR_LINE, type Paint, painter, type Style, subjectOf } from "./style.ts"

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
const FRAME_MS = 100
const DIFF_LINES = 24
const ERROR_LINES = 4

/** Turns events into what a person reads. The spinner lives on the last line, and only while that line is empty. */
class View {
  private readonly paint: Paint
  private readonly began = Date.now()
  private tokens = 0
  private activity: string | undefined
  private isMidLine = false

  constructor(private readonly display: Screen) {
    this.paint = painter(display.hasColor)
  }

  render(event: RunEvent): string {
    const wasMidLine = this.isMidLine
    const text = this.describe(event)
    return text && !wasMidLine && this.display.isLive ? CLEAR_LINE + text : text
  }

  spinner(): string {
    if (this.isMidLine || this.activity === undefined) return ""
    const elapsed = Date.now() - this.began
    const frame = FRAMES.charAt(Math.floor(elapsed / FRAME_MS) % FRAMES.length)
    const status = ` · ${Math.floor(elapsed / 1000)} s · ${plural(this.tokens, "token")}`
    const activity = oneLine(this.activity, Math.max(10, this.display.columns() - status.length - 3))
    // Wrapping is off meanwhile: a wide character must not push the spinner onto a line that isn't cleared.
    return `${CLEAR_LINE}\x1b[?7l${this.paint("cyan", frame)} ${this.paint("dim", activity + status)}\x1b[?7h`
  }

  private describe(event: RunEvent): string {
    switch (event._tag) {
      case "Started":
        this.activity = "thinking"
        return ""
      case "Text": {
        const text = printable(event.text)
        if (text) this.isMidLine = !text.endsWith("\n")
        return text
      }
      case "Spent":
        this.tokens += totalTokens(event.usage)
        return ""
      case "Replied":
        return this.lines([])
      case "ToolStarted":
        this.activity = this.label(event.call)
        return ""
      case "ToolFinished":
        this.activity = "thinking"
        return this.lines(this.toolLines(event))
      case "Retrying":
        return this.notice(`${event.error} Trying again in ${formatDuration(event.delayMs)}.`)
      case "FellBack":
        return this.notice(`${event.error} Going on with ${event.model}.`)
      case "Compacted":
        return this.notice("Earlier steps were summarized to save room.")
      case "Ended":
        this.activity = undefined
        return this.lines(this.summaryLines(event))
      case "Learned":
      case "Said":
      case "Warned":
        return ""
    }
  }

  private lines(lines: ReadonlyArray<string>): string {
    const text = (this.isMidLine ? "\n" : "") + lines.map((line) => `${line}\n`).join("")
    this.isMidLine = false
    return text
  }

  private notice(text: string): string {
    return this.lines([this.paint("yellow", `! ${printable(text)}`)])
  }

  private label(call: ToolCall): string {
    return `${call.name} ${subjectOf(inputOf(call))}`
  }

  private detail(style: Style, line: string): string {
    const width = this.display.columns() - 5
    return `    ${this.paint(style, firstCodePoints(printable(line.slice(0, width * 4)).replaceAll("\t", "  "), width))}`
  }

  private toolLines({ call, isError, durationMs, output, edit }: ToolResult): Array<string> {
    const time = formatDuration(durationMs)
    const label = oneLine(this.label(call), Math.max(10, this.display.columns() - time.length - 4))
    const mark = isError ? this.paint("red", "✗") : this.paint("green", "✓")
    const lastLines = isError ? output.trimEnd().split("\n").slice(-ERROR_LINES) : []
    return [
      `${mark} ${label} ${this.paint("dim", time)}`,
      ...lastLines.map((line) => this.detail("dim", line)),
      ...(edit ? this.editLines(edit) : []),
    ]
  }

  private editLines({ before, after }: FileEdit): Array<string> {
    const lines = diffLines(before, after).filter((line) => !line.startsWith("\\"))
    const styleOf = (line: string): Style => (line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim")
    const shown = lines.slice(0, DIFF_LINES).map((line) => this.detail(styleOf(line), line))
    const more = lines.length - DIFF_LINES
    return more > 0 ? [...shown, this.detail("dim", `… ${plural(more, "more line")}`)] : shown
  }

  private summaryLines({ result }: Extract<RunEvent, { _tag: "Ended" }>): Array<string> {
    const { failure, worktree, changed_files, cost_usd } = result
    const outcome = failure ? this.paint("red", `✗ ${failure.type} (${failure.reason})`) : this.paint("green", "✓ done")
    const facts = [
      plural(result.turns, "turn"),
      plural(result.tokens.total, "token"),
      ...(cost_usd === undefined ? [] : [`$${cost_usd.toFixed(4)}`]),
      ...(changed_files ? [`${plural(changed_files.length, "file")} changed`] : []),
      formatDuration(result.duration_ms),
    ]
    const kept = worktree ? [printable(`The work is in ${worktree.path}, on the branch ${worktree.branch}.`)] : []
    return ["", ...kept, `${outcome} ${this.paint("dim", `· ${facts.join(" · ")}`)}`]
  }
}

/** The person's view. `isPaused` stills the spinner while something else uses the terminal. */
export const prettySink = (isPaused: () => boolean = () => false): EventSink => {
  const display = screen()
  const view = new View(display)
  const sink = renderingSink((event) => view.render(event))
  const frame = Effect.suspend(() => writeOut(isPaused() ? "" : view.spinner()))
  const spin = Effect.ignore(Effect.forever(Effect.delay(frame, FRAME_MS)))
  return display.isLive ? Sink.unwrapScoped(Effect.as(Effect.forkScoped(Effect.interruptible(spin)), sink)) : sink
}
