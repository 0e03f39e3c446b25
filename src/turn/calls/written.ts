import * as Either from "effect/Either"
import { parseJson } from "../../domain/json.ts"
import type { ToolCall, ToolSpec } from "../../domain/message.ts"
import { oneLine } from "../../domain/text.ts"
import { JSON_START, PYTHONIC, TAG_START } from "../../model/call-markup.ts"
import { jsonEnd } from "./json-end.ts"
import { callsInJson, type Markup, readMarkup } from "./markup-reader.ts"
import { toolNamed } from "./tidy.ts"

/** The calls that a reply wrote as text, which are none for prose; or what is wrong with them, for the model. */
export type Written = Either.Either<ReadonlyArray<ToolCall>, string>

/** Markup that is never closed is read to the text's end, which must not be done for each of many. */
const MAX_DEAD_ENDS = 20
const BROKEN = "Its markup is incomplete or does not parse."
const IN_PYTHON = `It is written as Python. Use JSON: {"name": …, "arguments": {…}}.`
const UNCLEAR = "It stands inside other text, so it may be only an example."

/** A fence's line, or inline code. */
const CODE = "^[ \\t]*(?<fence>`{3,20}|~{3,20})(?![^\\n]*`)|`[^`\\n]*`"

interface Run {
  readonly start: number
  readonly markup: Markup | undefined
  readonly isIntroduced: boolean
}

/** Where markup stands: on a line of its own or after a sentence, after a colon, or quoted in a sentence. */
const placeOf = (text: string, index: number): "apart" | "introduced" | "quoted" => {
  const before = text.slice(Math.max(0, index - 40), index)
  if (index <= 40 && before.trim() === "") return "apart"
  // Four spaces make a code block.
  if (/(\n {0,3}|(?<!e\.g|i\.e)[.!?。] *|\|>(assistant)?|<\/\w+>\s*)$/.test(before)) return "apart"
  return /: *$/.test(before) ? "introduced" : "quoted"
}

/** JSON with no tag around it is a call only if it names a tool and has arguments. */
const isBareCall = (json: string, tools: ReadonlyArray<ToolSpec>): boolean => {
  if (!/"(arg|param|input")/.test(json)) return false
  const value = parseJson(json)
  const names =
    value === undefined
      ? [json.match(/"(?:name|tool)"\s*:\s*"([^"]*)"/)?.[1] ?? ""]
      : (callsInJson(value) ?? []).map(({ name }) => name)
  return names.some((name) => toolNamed(name, tools))
}

/** The next place from `from` on, and outside code, where markup may begin. */
const nextMark = (text: string, from: number): { readonly index: number; readonly isJson: boolean } | undefined => {
  const marks = new RegExp(`${CODE}|(?<tag>${TAG_START})|(?<json>${JSON_START})`, "gm")
  marks.lastIndex = from
  let open: string | undefined
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    const { fence, tag, json } = mark.groups ?? {}
    if (open) open = fence?.startsWith(open) ? undefined : open
    else if (tag || json) return { index: mark.index, isJson: json !== undefined }
    else open = fence
  }
  return undefined
}

/** These tags are in ordinary XML too. */
const isOtherXml = (start: string, tools: ReadonlyArray<ToolSpec>): boolean => {
  const name = start.match(/^<(?:function|invoke) name=["']([^"']*)/)?.[1]
  return name !== undefined && !toolNamed(name, tools)
}

/** The runs of markup that are not quoted. The last may be broken. */
function* runsIn(text: string, tools: ReadonlyArray<ToolSpec>): Generator<Run> {
  let [at, deadEnds] = [0, 0]
  for (let mark = nextMark(text, at); mark; mark = nextMark(text, at)) {
    const { index, isJson } = mark
    const place = placeOf(text, index)
    at = index + 1
    if ((isJson || place === "quoted") && deadEnds > MAX_DEAD_ENDS) continue
    const end = isJson ? jsonEnd(text, index) : undefined
    const isCall = isJson
      ? isBareCall(text.slice(index, end), tools)
      : !isOtherXml(text.slice(index, index + 200), tools)
    const markup = isCall ? readMarkup(text, index, tools) : undefined
    const isInSentence = place === "quoted" || (place === "introduced" && markup && text.slice(markup.end).trimStart())
    if (isCall && !isInSentence) yield { start: index, markup, isIntroduced: place === "introduced" }
    if ((markup?.end ?? end) === undefined) deadEnds++
    at = markup?.end ?? end ?? at
  }
}

/** Never takes a call for prose, and never runs what may be prose: the model is asked about anything in between. */
export const writtenCalls = (text: string, tools: ReadonlyArray<ToolSpec>): Written => {
  if (toolNamed(text.match(PYTHONIC)?.[1] ?? "", tools)) return Either.left(IN_PYTHON)
  const calls: Array<ToolCall> = []
  let [first, last] = [text.length, text.length]
  for (const { start, markup, isIntroduced } of runsIn(text, tools)) {
    if (!markup) return Either.left(BROKEN)
    if (isIntroduced) return Either.left(UNCLEAR)
    for (const call of markup.calls) calls.push(call)
    first = Math.min(first, start)
    last = markup.end
  }
  const unknown = calls.find(({ name }) => !toolNamed(name, tools))
  if (unknown) {
    const names = tools.map(({ name }) => name).join(", ")
    return Either.left(`There is no tool "${oneLine(unknown.name, 80)}". The tools are: ${names}.`)
  }
  return text.slice(0, first).trim() && text.slice(last).trim() ? Either.left(UNCLEAR) : Either.right(calls)
}
