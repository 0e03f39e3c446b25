import * as Schema from "effect/Schema"
import { parseObject } from "../domain/json.ts"
import { clip, oneLine } from "../domain/text.ts"
import { subjectOf } from "../sinks/style.ts"
import { forEachLine } from "./lines.ts"

// These ask for less than `wire.ts` promises, so that upstream's streams can be read too.

const [Text, Count] = [Schema.optional(Schema.String), Schema.optional(Schema.Number)]

const Result = Schema.Struct({
  exit_code: Schema.Int.pipe(Schema.between(0, 255)),
  text: Schema.optional(Schema.NullOr(Schema.String)),
  error: Schema.optional(Schema.NullOr(Schema.String)),
  tokens: Schema.optional(
    Schema.Struct({ input: Count, output: Count, total: Count, cache_read: Count, cache_write: Count }),
  ),
  duration_ms: Count,
  turns: Count,
  cost_usd: Count,
  failure: Schema.optional(Schema.Struct({ type: Schema.String, reason: Schema.String })),
  denials: Schema.optional(Schema.Array(Schema.Struct({ rule: Schema.String }))),
  changed_files: Schema.optional(Schema.Array(Schema.String)),
  worktree: Schema.optional(Schema.Struct({ branch: Schema.String })),
  replayed: Schema.optional(Schema.Boolean),
})
const isResult = Schema.is(Result)
const isSystem = Schema.is(Schema.Struct({ subtype: Schema.String, model: Text, session_id: Text, error: Text }))
const isTool = Schema.is(
  Schema.Struct({
    name: Schema.String,
    tool_call_id: Text,
    input: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
    output: Text,
    duration_ms: Count,
    is_error: Schema.optional(Schema.Boolean),
  }),
)

export interface Step {
  readonly kind: "model" | "tool" | "notice"
  readonly name: string
  readonly subject: string
  readonly input: string
  readonly start: number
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

/** A copy, since a slice would keep the whole line that it was cut from in memory. */
const kept = (text: string): string => Buffer.from(clip(text, KEPT_CHARS)).toString()

/** What a report needs of a stream, in bounded memory. */
export class Digest {
  model = ""
  sessionId = ""
  result: typeof Result.Type | undefined
  start: number | undefined
  end = 0
  modelMs = 0
  toolMs = 0
  unreadableLines = 0
  stepCount = 0
  readonly tools = new Map<string, ToolTotals>()
  private readonly firstSteps: Array<Step> = []
  private readonly lastSteps: Array<Step> = []
  private readonly open: Array<{ readonly key: string; readonly step: Step }> = []
  private reply: Step | undefined

  get steps(): ReadonlyArray<Step> {
    return [...this.firstSteps, ...this.lastSteps]
  }

  add(event: Readonly<Record<string, unknown>>): void {
    const at = typeof event.timestamp === "number" ? Math.max(event.timestamp, this.end) : this.end
    if (this.start === undefined) [this.start, this.end] = [at, at]
    // What passes between a good answer and its result is clean-up.
    if (event.type !== "result" || event.exit_code !== 0) this.passTime(at, event.type === "text")
    this.result = event.type === "result" && isResult(event) ? event : undefined
    if (event.type === "text" && typeof event.text === "string" && this.reply) {
      if (this.reply.output.length <= KEPT_CHARS) this.reply.output = kept(this.reply.output + event.text)
    } else if (event.type === "system" && isSystem(event)) {
      this.model = event.model ?? this.model
      this.sessionId ||= event.session_id ?? ""
      if (event.subtype !== "init") this.addStep("notice", event.subtype, event.error ?? "", "", at).state = "ok"
    } else if (event.type === "tool_use" && isTool(event)) {
      const step = this.addStep(
        "tool",
        event.name,
        subjectOf(event.input),
        JSON.stringify(event.input ?? {}, null, 2),
        at,
      )
      if (this.open.push({ key: event.tool_call_id ?? event.name, step }) > KEPT_STEPS) this.open.shift()
    } else if (event.type === "tool_result" && isTool(event)) {
      const index = this.open.findIndex(({ key }) => key === (event.tool_call_id ?? event.name))
      const step =
        (index === -1 ? undefined : this.open.splice(index, 1)[0]?.step) ?? this.addStep("tool", event.name, "", "", at)
      Object.assign(step, { end: at, output: kept(event.output ?? ""), state: event.is_error ? "error" : "ok" })
      this.count(step, event.duration_ms ?? at - step.start)
    }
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

  private addStep(kind: Step["kind"], name: string, subject: string, input: string, at: number): Step {
    const step: Step = {
      kind,
      name: kept(oneLine(name, 64)),
      subject: kept(oneLine(subject, 120)),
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

  private count({ name, state }: Step, ms: number): void {
    const key = this.tools.has(name) || this.tools.size < KEPT_TOOL_NAMES ? name : "(others)"
    const { calls = 0, errors = 0, ms: before = 0 } = this.tools.get(key) ?? {}
    this.tools.set(key, { calls: calls + 1, errors: errors + (state === "error" ? 1 : 0), ms: before + ms })
  }
}

const TYPES: ReadonlyArray<unknown> = ["system", "text", "tool_use", "tool_result", "result"]

/** Of several runs in one file, the last is reported. Lines that are no events, such as stderr's, are counted. */
export const digestStream = async (input: AsyncIterable<Buffer>): Promise<Digest> => {
  let digest = new Digest()
  await forEachLine(input, (line) => {
    if (line?.trim() === "") return
    if (digest.start === undefined && line?.includes("\0")) throw new Error("it is not UTF-8 text; save it as UTF-8")
    const event = parseObject(line?.trim() ?? "")
    if (event?.type === "system" && event.subtype === "init" && digest.start !== undefined) digest = new Digest()
    if (event && TYPES.includes(event.type)) digest.add(event)
    else digest.unreadableLines++
  })
  return digest
}
