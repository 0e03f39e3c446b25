import type { RunEvent, SubAgent } from "../domain/events.ts"
import { formatDuration, oneLine, plural, printable } from "../domain/text.ts"
import { totalTokens } from "../domain/usage.ts"
import type { Result } from "../domain/wire.ts"
import type { Wait } from "./activity.ts"
import { Activity } from "./activity.ts"
import { callLines, closingLines, type Pen } from "./lines.ts"
import type { Screen } from "./stdio.ts"
import type { Paint } from "./style.ts"
import { CLEAR_LINE, painter } from "./style.ts"
import { inertLines } from "./workflow-commands.ts"

export const FRAME_MS = 100
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
const NESTING_COLUMNS = 8

export interface ViewOptions {
  /** Stills the spinner while something else uses the terminal. */
  readonly isPaused?: () => boolean
  /** For an answer that is data: what to show in its place. */
  readonly present?: (result: Result, paint: Paint) => ReadonlyArray<string>
}

/** Turns events into what a person reads. The spinner lives on the last line, and only while that line is empty. */
export class View {
  private readonly paint: Paint
  private readonly activity = new Activity()
  private began: number | undefined
  private tokens = 0
  private isMidLine = false
  /** What a log has not been given yet, for want of a line's end. */
  private unfinished = ""

  constructor(
    readonly display: Screen,
    private readonly options: ViewOptions,
  ) {
    this.paint = painter(display.hasColor)
  }

  render(event: RunEvent, now: number): string {
    const wasMidLine = this.isMidLine
    this.began ??= now
    const text = event._tag === "Text" ? this.say(event.by ? "" : event.text, now) : this.describe(event, now)
    if (this.display.isLog) return this.wholeLines(text)
    return text && !wasMidLine && this.display.isLive ? CLEAR_LINE + text : text
  }

  /** What to write between events. */
  tick(now: number): string {
    if (this.options.isPaused?.()) return ""
    if (this.display.isLive) return this.spinner(now)
    const reminders = this.activity.takeOverdue(now).map(({ label, since }) => {
      const line = `… ${oneLine(label, this.display.columns() - 30)} (${formatDuration(now - since)} so far)`
      return `${this.paint("dim", line)}\n`
    })
    return inertLines(reminders.join(""))
  }

  private spinner(now: number): string {
    const { waits } = this.activity
    const latest = waits.at(-1)
    if (this.isMidLine || !latest) return ""
    const elapsed = now - (this.began ?? now)
    const frame = FRAMES.charAt(Math.floor(elapsed / FRAME_MS) % FRAMES.length)
    const others = waits.length > 1 ? ` and ${waits.length - 1} more` : ""
    const status = `${others} · ${Math.floor(elapsed / 1000)} s · ${plural(this.tokens, "token")}`
    const label = oneLine(latest.label, Math.max(10, this.display.columns() - status.length - 3))
    // Wrapping is off meanwhile: a wide character must not push the spinner onto a line that isn't cleared.
    return `${CLEAR_LINE}\x1b[?7l${this.paint("cyan", frame)} ${this.paint("dim", label + status)}\x1b[?7h`
  }

  /** A workflow command may come in several deltas, so only a whole line can be made inert. */
  private wholeLines(text: string): string {
    const end = text.lastIndexOf("\n") + 1
    const whole = end === 0 ? "" : this.unfinished + text.slice(0, end)
    this.unfinished = end === 0 ? this.unfinished + text : text.slice(end)
    return inertLines(whole)
  }

  private say(given: string, now: number): string {
    const text = this.options.present ? "" : printable(given)
    if (text) this.isMidLine = !text.endsWith("\n")
    if (text.includes("\n")) this.activity.think(now)
    return text
  }

  private describe(event: Exclude<RunEvent, { _tag: "Text" }>, now: number): string {
    const { by } = event
    const pen: Pen = { paint: this.paint, columns: this.display.columns() - (by ? NESTING_COLUMNS : 0) }
    const notice = (text: string): string => this.lines([this.paint("yellow", `! ${oneLine(text, 2000)}`)], by)
    switch (event._tag) {
      case "Started":
        this.activity.think(now)
        return ""
      case "Said":
        return by && event.message.kind === "task"
          ? this.lines([this.paint("dim", oneLine(event.message.content.split("\n\n", 1).join(), pen.columns))], by)
          : ""
      case "Spent":
        this.tokens += totalTokens(event.usage)
        return ""
      case "Replied": {
        const { content, calls } = event.message
        // Only now is it known that the text which was held back is no answer.
        const heldBack = this.options.present && calls.length > 0 ? printable(content).trim() : ""
        return by ? "" : this.lines(heldBack ? [heldBack] : [])
      }
      case "ToolStarted":
        this.activity.start(event.call, by, now)
        return ""
      case "ToolFinished":
        this.activity.finish(event.call, by, now)
        return this.lines(callLines(pen, event), by)
      case "Retrying":
        return notice(`${event.error} Trying again in ${formatDuration(event.delayMs)}.`)
      case "FellBack":
        return notice(`${event.error} Going on with ${event.model}.`)
      case "Compacted":
        return notice("Earlier steps were summarized to save room.")
      case "Ended":
        this.activity.end()
        return this.lines([
          ...(this.options.present?.(event.result, this.paint) ?? []),
          ...closingLines(pen, event.result),
        ])
      case "Learned":
      case "Warned":
        return ""
    }
  }

  private lines(lines: ReadonlyArray<string>, by?: SubAgent): string {
    const text =
      (this.isMidLine ? "\n" : "") + (by ? this.nested(lines, by) : lines).map((line) => `${line}\n`).join("")
    this.isMidLine = false
    return text
  }

  /** A sub-agent's lines go under the call that it works in, with a number that tells it from its siblings. */
  private nested(lines: ReadonlyArray<string>, by: SubAgent): Array<string> {
    const { label, agents }: Pick<Wait, "label" | "agents"> = this.activity.parentOf(by) ?? {
      label: "sub-agent",
      agents: [],
    }
    const heading =
      agents.length === 0 ? [`${this.paint("cyan", "▸")} ${oneLine(label, this.display.columns() - 3)}`] : []
    if (!agents.includes(by.key)) agents.push(by.key)
    const margin = this.paint("cyan", `  ${agents.indexOf(by.key) + 1} │`)
    return [...heading, ...lines.map((line) => `${margin} ${line}`)]
  }
}
