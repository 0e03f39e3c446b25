import { isDeepStrictEqual } from "node:util"
import { isRecord } from "effect/Predicate"
import { digestOf } from "../../domain/digest.ts"
import { parseJson, parseObject } from "../../domain/json.ts"
import type { ToolCall, ToolSpec } from "../../domain/message.ts"
import { jsonEnd } from "./json-end.ts"

/** A name without its case, its separators, or what a chat template puts around it. */
const gist = (name: string): string =>
  name
    .replace(/^\s*(functions?|tools?|default_api)[.:]|(<\|.*|:\d+)$/gs, "")
    .toLowerCase()
    .replace(/[^a-z0-9]/g, "")

/** The one tool that a name can mean. */
export const toolNamed = (name: string, tools: ReadonlyArray<ToolSpec>): ToolSpec | undefined => {
  const exact = tools.find((tool) => tool.name === name)
  if (exact) return exact
  const meant = gist(name)
  const [only, another] = tools.filter((tool) => gist(tool.name) === meant)
  return another ? undefined : only
}

/** The Schema of one of a tool's arguments. */
export const parameterOf = ({ parameters: { properties } }: ToolSpec, name: string): unknown =>
  isRecord(properties) ? properties[name] : undefined

/** The object that a text repeats, with nothing else but empty ones. */
const repeatedObject = (text: string): Record<string, unknown> | undefined => {
  let found: Record<string, unknown> = {}
  for (let rest = text; rest !== ""; ) {
    const end = jsonEnd(rest, 0)
    const object = end === undefined ? undefined : parseObject(rest.slice(0, end))
    if (!object) return undefined
    if (Object.keys(found).length === 0) found = object
    else if (Object.keys(object).length > 0 && !isDeepStrictEqual(object, found)) return undefined
    rest = rest.slice(end).trimStart()
  }
  return found
}

/** The value of a JSON text that may have been encoded more than once. */
const decoded = (value: unknown): unknown => (typeof value === "string" ? decoded(parseJson(value)) : value)

/** The arguments inside a call that was sent as the arguments of itself. */
const unwrapped = (input: Record<string, unknown>, tool: ToolSpec): unknown => {
  const { arguments: inner, name = tool.name, ...others } = input
  const mayBeOwn = parameterOf(tool, "arguments") !== undefined || Boolean(tool.parameters.additionalProperties)
  return name === tool.name && Object.keys(others).length === 0 && !mayBeOwn ? decoded(inner) : undefined
}

/** The arguments as one JSON object, where they were encoded twice, sent twice, or wrapped. Others stay as they came. */
const plainArguments = (given: string, tool: ToolSpec | undefined): string => {
  const text = given.trim()
  const value = parseJson(text)
  const inner = isRecord(value) ? tool && unwrapped(value, tool) : decoded(value ?? {})
  const meant = value === undefined ? repeatedObject(text) : inner
  return isRecord(meant) ? JSON.stringify(meant) : text
}

/**
 * The calls as they are announced, run and stored: each under its tool's own name, with an id that no other has.
 * Servers leave out ids and reuse them. A new one is not random, so that a replay gives the same.
 */
export const tidyCalls = (
  calls: ReadonlyArray<ToolCall>,
  tools: ReadonlyArray<ToolSpec>,
  isUsed: (id: string) => boolean,
  seed: string,
): Array<ToolCall> => {
  const ids = new Set<string>()
  return calls.map((call) => {
    let { id } = call
    for (let tried = ids.size; id === "" || ids.has(id) || isUsed(id); tried++)
      id = `call_${digestOf(`${seed} ${tried}`).slice(0, 12)}`
    ids.add(id)
    const tool = toolNamed(call.name, tools)
    return { id, name: tool?.name ?? (call.name || "unknown"), arguments: plainArguments(call.arguments, tool) }
  })
}
