import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Masker } from "../config/mask.ts"
import { trying } from "../domain/errors.ts"
import { Events } from "../domain/events.ts"
import { Partial } from "../domain/failure.ts"
import { parseJson, toJsonLine } from "../domain/json.ts"
import { ToolCall } from "../domain/message.ts"
import { noUsage } from "../domain/usage.ts"
import { Count } from "../domain/wire.ts"
import type { ModelService, Prompt, Reply } from "./model.ts"

const TAPE_VERSION = 1

const Header = Schema.Struct({ tape: Schema.Literal(TAPE_VERSION), model: Schema.String })

const Line = Schema.Struct({
  text: Schema.String,
  calls: Schema.Array(ToolCall),
  usage: Schema.optional(Schema.Struct({ input: Count, output: Count, cache_read: Count, cache_write: Count })),
  cut_in_call: Schema.optional(Schema.Boolean),
  /** The sub-agent that got the reply. */
  agent: Schema.optional(Schema.String),
})

export interface Tape {
  readonly model: string
  readonly replies: ReadonlyArray<typeof Line.Type>
}

/** Throws a sentence that names the line at fault. */
export const parseTape = (text: string, path: string): Tape => {
  const [first, ...rest] = text
    .split("\n")
    .flatMap((line, at) => (line.trim() ? [{ value: parseJson(line), number: at + 1 }] : []))
  const header = first?.value
  if (!Schema.is(Header)(header))
    throw new Error(`${path} is not a recording made by --record (format ${TAPE_VERSION}).`)
  const isLine = Schema.is(Line)
  const replies = rest.map(({ value, number }) => {
    if (isLine(value)) return value
    throw new Error(`${path}, line ${number}, is not a recorded reply.`)
  })
  return { model: header.model, replies }
}

/** Plays each agent's replies in order, whatever it asks. */
export const replayModel = (tape: Tape, masker: Masker): ModelService => {
  const queues = new Map<string | undefined, Iterator<typeof Line.Type, undefined>>()
  const complete = Effect.fnUntraced(function* ({ agent }: Prompt): Effect.fn.Return<Reply, Partial, Events> {
    const { emit } = yield* Events
    const replies = queues.get(agent) ?? tape.replies.filter((each) => each.agent === agent).values()
    queues.set(agent, replies)
    const { value: line } = replies.next()
    if (!line) return yield* new Partial({ reason: "replay", message: "The recording has no more replies." })
    const [content, usage] = [masker.text(line.text), line.usage ?? noUsage]
    if (content) emit({ _tag: "Text", text: content })
    if (line.usage) emit({ _tag: "Spent", usage, costUsd: undefined })
    return { message: { role: "assistant", content, calls: line.calls }, usage, isCutInCall: line.cut_in_call ?? false }
  })
  return { complete, canSee: () => true, contextLength: () => Infinity }
}

/** Makes models keep their replies in one file. An older recording there stays until the first reply has come. */
export const makeRecorder = (name: string, path: string, masker: Masker): ((model: ModelService) => ModelService) => {
  let hasBegun = false
  const keep = ({ message, usage, isCutInCall }: Reply, agent: string | undefined): void => {
    if (!hasBegun) {
      fs.mkdirSync(dirname(path), { recursive: true })
      fs.writeFileSync(path, toJsonLine({ tape: TAPE_VERSION, model: name }))
    }
    hasBegun = true
    const line: typeof Line.Type = {
      text: message.content,
      calls: message.calls,
      usage,
      cut_in_call: isCutInCall || undefined,
      agent,
    }
    fs.appendFileSync(path, toJsonLine(masker.deep(line)))
  }
  const failure = (why: string): Partial =>
    new Partial({ reason: "storage", message: `Can't write the recording: ${why}.` })
  return (model) => ({
    ...model,
    complete: (prompt, mayTryAgain) =>
      Effect.tap(model.complete(prompt, mayTryAgain), (reply) =>
        trying(failure, () => prompt.purpose === "step" && keep(reply, prompt.agent)),
      ),
  })
}
