import { isRecord } from "effect/Predicate"
import { parseJson } from "../../domain/json.ts"
import type { ToolCall, ToolSpec } from "../../domain/message.ts"
import { PREFIX, TAG_START } from "../../model/call-markup.ts"
import { jsonEnd } from "./json-end.ts"
import { parameterOf, toolNamed } from "./tidy.ts"

/** A run of markup: its calls, and where it ends. */
export interface Markup {
  readonly calls: ReadonlyArray<ToolCall>
  readonly end: number
}

const sticky = (source: string): RegExp => new RegExp(`\\s*(?:${source})`, "y")

const NAME = "([\\w.:-]{1,128})"

/** Tokens that stand around calls, and say nothing of them. */
const WRAPPER = sticky(
  `</?${PREFIX}(?:tool_calls?|function_calls?|tool_use)>|\\[TOOL_CALLS\\]|<\\|start\\|>(?:assistant(?! to=))?|` +
    "<[|｜](?:tool[_▁]calls?(?:[_▁](?:section_)?(?:begin|end|start))?|python_tag|call|end|eom_id|eot_id)[|｜]>",
)

/** What names a call whose arguments follow as JSON: harmony, Kimi, DeepSeek and Mistral. */
const JSON_HEAD = sticky(
  `(?:(?:<\\|channel\\|>\\w+ ?|assistant )to=)?${NAME}(?:[^\\n{}]{0,80}?<\\|message\\|>|<\\|tool_call_argument_begin\\|>|<｜tool▁sep｜>|\\[ARGS\\]|(?=\\s*\\{))`,
)

/** A form with a tag for each argument. */
interface XmlForm {
  readonly head: RegExp
  readonly key: RegExp
  /** A value may hold its own closing tag, so it ends at one that another tag follows. */
  readonly valueEnd: RegExp
  readonly foot: RegExp
}

const XML_FORMS: ReadonlyArray<XmlForm> = [
  {
    head: sticky(`<${PREFIX}(?:function|invoke)(?:=| name=)["']?${NAME}["']?>`),
    key: sticky(`<${PREFIX}parameter(?:=| name=)["']?${NAME}["']?(?: [^<>\\n]{0,40})?>`),
    valueEnd: new RegExp(`</${PREFIX}parameter>(?=\\s*</?${PREFIX}(?:parameter[= ]|function>|invoke>))`, "g"),
    foot: sticky(`</${PREFIX}(?:function|invoke)>`),
  },
  {
    head: sticky(`${NAME}(?=\\s*(?:<arg_key>|</tool_call>))`),
    key: sticky(`<arg_key>${NAME}</arg_key>\\s*<arg_value>`),
    valueEnd: /<\/arg_value>(?=\s*(?:<arg_key>|<\/tool_call>))/g,
    foot: sticky("(?=</tool_call>)"),
  },
]

const JSON_OPENS = sticky("(?=[{[])")
const NEXT_CALL = sticky(`(?=\\{|${TAG_START})`)

/** The calls in a JSON value, in any of the shapes that models write. `undefined` if a part of it is something else. */
export const callsInJson = (value: unknown): Array<ToolCall> | undefined => {
  if (Array.isArray(value)) {
    const calls = value.map(callsInJson)
    return calls.length > 0 && calls.every((each) => each !== undefined) ? calls.flat() : undefined
  }
  if (!isRecord(value)) return undefined
  const { id, type, tool_calls, tool_call, function: inner, tool, name = tool ?? inner, ...rest } = value
  const nested = tool_calls ?? tool_call ?? (isRecord(inner) ? inner : undefined)
  if (nested) return callsInJson(nested)
  // With a description, it defines a tool.
  const isDefinition = "description" in rest
  const input =
    Object.keys(rest).length === 0 ? {} : (rest.arguments ?? rest.args ?? rest.parameters ?? rest.params ?? rest.input)
  if (typeof name !== "string" || input === undefined || isDefinition) return undefined
  return [{ id: "", name, arguments: JSON.stringify(input) }]
}

/** XML has only text, so the tool's schema says where a value stands for something else. */
const typedValue = (raw: string, schema: unknown): unknown => {
  const text = /^\r?\n/.test(raw) ? raw.replace(/^\r?\n|\r?\n$/g, "") : raw
  const types = isRecord(schema) ? JSON.stringify([schema.type, schema.anyOf, schema.oneOf]) : '"string"'
  const value = types.includes('"string"') && !types.includes('"array"') ? undefined : parseJson(text)
  return value === undefined ? text : value
}

/** Reads the markup at `start` as far as it goes. `undefined` if it is cut or broken: nothing is ever completed. */
export const readMarkup = (text: string, start: number, tools: ReadonlyArray<ToolSpec>): Markup | undefined => {
  let at = start

  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at
    const match = pattern.exec(text)
    if (match) at = match.index + match[0].length
    return match
  }

  const takeJson = (): unknown => {
    const [from, end] = take(JSON_OPENS) ? [at, jsonEnd(text, at)] : []
    if (end === undefined) return undefined
    at = end
    return parseJson(text.slice(from, end))
  }

  const takePairs = ({ key, valueEnd }: XmlForm, tool: ToolSpec | undefined): object | undefined => {
    const pairs: Array<[string, unknown]> = []
    for (let name = take(key)?.[1]; name; name = take(key)?.[1]) {
      const [from, end] = [at, take(valueEnd)?.index]
      if (end === undefined) return undefined
      pairs.push([name, typedValue(text.slice(from, end), tool && parameterOf(tool, name))])
    }
    return Object.fromEntries(pairs)
  }

  const named = (name: string, input: unknown): Array<ToolCall> | undefined =>
    isRecord(input) ? [{ id: "", name, arguments: JSON.stringify(input) }] : undefined

  const takeCalls = (): Array<ToolCall> | undefined => {
    for (const form of XML_FORMS) {
      const name = take(form.head)?.[1]
      if (!name) continue
      const input = take(JSON_OPENS) ? takeJson() : takePairs(form, toolNamed(name, tools))
      return take(form.foot) ? named(name, input) : undefined
    }
    const name = take(JSON_HEAD)?.[1]
    return name ? named(name, takeJson()) : callsInJson(takeJson())
  }

  /** Gives whether the last of them opens something. */
  const skipWrappers = (): boolean => {
    let last = ""
    for (let token = take(WRAPPER); token; token = take(WRAPPER)) last = token[0]
    return /<[^/|｜]|TOOL_CALLS|(begin|start|tag|tool_call)[|｜]>/.test(last)
  }

  const calls: Array<ToolCall> = []
  skipWrappers()
  do {
    const found = takeCalls()
    if (!found) return undefined
    for (const call of found) calls.push(call)
  } while (skipWrappers() || take(NEXT_CALL))
  return { calls, end: at }
}
