import { EXIT } from "../domain/failure.ts"
import { clip, oneLine } from "../domain/text.ts"
import { checkNameOf, subjectOf } from "../sinks/style.ts"
import { isResult, isSystem, isTool, type ReportedResult, type ToolEvent } from "./events.ts"
import type { Review } from "./findings.ts"
import { isReview } from "./findings.ts"

export interface TimelineRow {
  readonly kind: "model" | "tool" | "check" | "notice"
  readonly name: string
  readonly subject: string
  readonly input: string
  readonly start: number
  /** The call whose sub-agent made this one. */
  parent?: TimelineRow | undefined
  end: number
  output: string
  state: "open" | "ok" | "error"
}

export interface ToolTotals {
  calls: number
  errors: number
  ms: number
}

/** How many steps are kept from each end of a long run, and how much of each. */
const KEPT_STEPS = 500
const KEPT_CHARS = 5000
const KEPT_TOOL_NAMES = 200
const KEPT_FAILED_CALLS = 10_000
const SUBJECT_CHARS = 400

/** A copy, since a slice would keep the whole line that it was cut from in memory. */
const kept = (text: string): string => Buffer.from(clip(text, KEPT_CHARS)).toString()

/** Upstream's calls have no ids, and a sub-agent's may repeat its parent's. */
const keyOf = ({ name, tool_call_id = name, parent_tool_call_id }: ToolEvent): string =>
  parent_tool_call_id === undefined ? tool_call_id : `${parent_tool_call_id}\n${tool_call_id}`

/** What a report needs of one run, in bounded memory. */
export class Digest {
  model = ""
  sessionId = ""
  query = ""
  cwd = ""
  result: ReportedResult | undefined
  /** The judge's last sitting. */
  judgement: TimelineRow | undefined
  start: number | undefined
  end = 0
  modelMs = 0
  toolMs = 0
  stepCount = 0
  readonly tools = new Map<string, ToolTotals>()
  /** What each failed call was, by id: only the result says which of them were denied. */
  readonly failedCalls = new Map<string, string>()
  private readonly firstSteps: Array<TimelineRow> = []
  private readonly lastSteps: Array<TimelineRow> = []
  private readonly open: Array<{ readonly key: string; readonly step: TimelineRow }> = []
  private reply: TimelineRow | undefined

  /** In order, but with a sub-agent's calls under the call that started it. */
  get steps(): ReadonlyArray<TimelineRow> {
    const steps = new Set([...this.firstSteps, ...this.lastSteps])
    const under = new Map<TimelineRow | undefined, Array<TimelineRow>>()
    for (const step of steps) {
      const parent = step.parent && steps.has(step.parent) ? step.parent : undefined
      under.set(parent, [...(under.get(parent) ?? []), step])
    }
    const within = (parent?: TimelineRow): Array<TimelineRow> =>
      (under.get(parent) ?? []).flatMap((step) => [step, ...within(step)])
    return within()
  }

  /** A run without a result was killed, and so has failed. */
  get exitCode(): number {
    return this.result?.exit_code ?? EXIT.failed
  }

  get review(): Review | undefined {
    return isReview(this.result?.structured) ? this.result.structured : undefined
  }

  add(event: Readonly<Record<string, unknown>>): void {
    const at = typeof event.timestamp === "number" ? Math.max(event.timestamp, this.end) : this.end
    if (this.start === undefined) [this.start, this.end] = [at, at]
    // What passes before a check is our own set-up, and between a good answer and its result, our clean-up.
    if (event.type === "tool_use" && checkNameOf(String(event.tool_call_id))) this.end = at
    if (event.type !== "result" || event.exit_code !== 0) this.passTime(at, event.type === "text")
    this.result = event.type === "result" && isResult(event) ? event : undefined
    if (event.type === "text" && typeof event.text === "string" && this.reply) {
      if (this.reply.output.length <= KEPT_CHARS) this.reply.output = kept(this.reply.output + event.text)
    } else if (event.type === "system" && isSystem(event)) {
      this.model = event.model ?? this.model
      this.sessionId ||= event.session_id ?? ""
      this.cwd ||= event.cwd ?? ""
      this.query ||= event.query ?? ""
      if (event.subtype !== "init") this.addStep("notice", event.subtype, event.error ?? "", "", at).state = "ok"
    } else if (event.type === "tool_use" && isTool(event)) {
      if (this.open.push({ key: keyOf(event), step: this.addCall(event, at) }) > KEPT_STEPS) this.open.shift()
    } else if (event.type === "tool_result" && isTool(event)) this.finishCall(event, at)
  }

  private addCall({ name, tool_call_id, parent_tool_call_id, input }: ToolEvent, at: number): TimelineRow {
    const isJudge = name === "judge" && tool_call_id?.startsWith("judge_")
    const checkName = isJudge ? name : checkNameOf(tool_call_id)
    const [kind, label] = [checkName ? "check" : "tool", checkName ?? name] as const
    const step = this.addStep(kind, label, subjectOf(input), input ? JSON.stringify(input, null, 2) : "", at)
    step.parent = this.open.find(({ key }) => key === parent_tool_call_id)?.step
    if (isJudge) this.judgement = step
    return step
  }

  private finishCall(event: ToolEvent, at: number): void {
    const index = this.open.findIndex(({ key }) => key === keyOf(event))
    const step = (index === -1 ? undefined : this.open.splice(index, 1)[0]?.step) ?? this.addCall(event, at)
    Object.assign(step, { end: at, output: kept(event.output ?? ""), state: event.is_error ? "error" : "ok" })
    if (step.kind === "tool") this.count(step, event.duration_ms ?? at - step.start)
    if (event.is_error && event.tool_call_id && this.failedCalls.size < KEPT_FAILED_CALLS)
      this.failedCalls.set(kept(event.tool_call_id), `${step.name} ${step.subject}`)
  }

  /** Time belongs to the tools while one is running, and otherwise to the model. */
  private passTime(at: number, isText: boolean): void {
    // Upstream gives no result for a call that it blocks; the model speaking shows that none is running.
    if (isText) this.open.length = 0
    if (this.open.length > 0) this.toolMs += at - this.end
    else if (isText || at > this.end) {
      this.modelMs += at - this.end
      this.reply ??= this.addStep("model", "model", "", "", this.end)
      Object.assign(this.reply, { end: at, state: "ok" })
    }
    this.end = at
  }

  private addStep(kind: TimelineRow["kind"], name: string, subject: string, input: string, at: number): TimelineRow {
    const step: TimelineRow = {
      kind,
      name: kept(oneLine(name, 64)),
      subject: kept(oneLine(subject, SUBJECT_CHARS)),
      input: kept(input),
      start: at,
      end: at,
      output: "",
      state: "open",
    }
    this.reply = undefined
    this.stepCount++
    if (this.firstSteps.length < KEPT_STEPS) this.firstSteps.push(step)
    else if (this.lastSteps.push(step) > KEPT_STEPS) this.lastSteps.shift()
    return step
  }

  private count({ name, state }: TimelineRow, ms: number): void {
    const key = this.tools.has(name) || this.tools.size < KEPT_TOOL_NAMES ? name : "(others)"
    const { calls = 0, errors = 0, ms: before = 0 } = this.tools.get(key) ?? {}
    this.tools.set(key, { calls: calls + 1, errors: errors + (state === "error" ? 1 : 0), ms: before + ms })
  }
}
