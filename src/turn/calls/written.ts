import * as Either from "effect/Either"
import { parseJson } from "../../domain/json.ts"
import type { ToolCall, ToolSpec } from "../../domain/message.ts"
import { oneLine } from "../../domain/text.ts"
import { JSON_START, TAG_START } from "../../model/call-markup.ts"
import { jsonEnd } from "./json-end.ts"
import { callsInJson, readMarkup } from "./markup-reader.ts"
import { toolNamed } from "./tidy.ts"

/** The calls that a reply wrote as text, which are none for prose; or what is wrong with them, for the model. */
export type Written = Either.Either<ReadonlyArray<ToolCall>, string>

const MAX_BROKEN_QUOTES = 20
const BROKEN = "Its markup is incomplete or does not parse."
const UNCLEAR = "It stands inside other text, so it may be only an example."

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

/** Never takes a call for prose, and never runs what may be prose: the model is asked about anything in between. */
export const writtenCalls = (text: string, tools: ReadonlyArray<ToolSpec>): Written => {
  const marks = new RegExp(
    `(?<fence>^[ \\t]*(?:\`{3,}|~{3,})(?![^\\n]*\`))|\`[^\`\\n]*\`|(?<tag>${TAG_START})|(?<json>${JSON_START})`,
    "gm",
  )
  const calls: Array<ToolCall> = []
  let [fence, first, end, isIntroduced, brokenQuotes] = ["", 0, 0, false, 0]

  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    const { fence: line, tag, json } = mark.groups ?? {}
    if (line) fence = fence === "" ? line.trim() : line.includes(fence) ? "" : fence
    if (fence || !(tag || json)) continue
    const place = placeOf(text, mark.index)
    if (json) marks.lastIndex = jsonEnd(text, mark.index) ?? text.length
    if (json && !(place === "apart" && isBareCall(text.slice(mark.index, marks.lastIndex), tools))) continue
    // A quoted tag that is never closed is read to the text's end, which must not be done for each of many.
    const markup =
      place === "quoted" && brokenQuotes > MAX_BROKEN_QUOTES ? undefined : readMarkup(text, mark.index, tools)
    if (place === "quoted" || (place === "introduced" && markup && text.slice(markup.end).trimStart())) {
      if (markup) marks.lastIndex = markup.end
      else brokenQuotes++
      continue
    }
    if (!markup) return Either.left(BROKEN)
    if (calls.length === 0) first = mark.index
    for (const call of markup.calls) calls.push(call)
    isIntroduced ||= place === "introduced"
    end = marks.lastIndex = markup.end
  }

  const unknown = calls.find(({ name }) => !toolNamed(name, tools))
  if (unknown)
    return Either.left(
      `There is no tool "${oneLine(unknown.name, 80)}". The tools are: ${tools.map(({ name }) => name).join(", ")}.`,
    )
  const isSurrounded = text.slice(0, first).trim() !== "" && text.slice(end).trim() !== ""
  return isIntroduced || isSurrounded ? Either.left(UNCLEAR) : Either.right(calls)
}
