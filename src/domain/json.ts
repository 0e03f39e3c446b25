import { isRecord } from "effect/Predicate"

const MAX_DEPTH = 200

// `JSON.parse` accepts nesting that would overflow the stack of `JSON.stringify`.
const nestsWithin = (value: unknown, room: number): boolean =>
  typeof value !== "object" ||
  value === null ||
  (room > 0 && Object.values(value).every((item) => nestsWithin(item, room - 1)))

/** The value of a JSON text, or `undefined` if it is not one. */
export const parseJson = (text: string): unknown => {
  try {
    const value: unknown = JSON.parse(text)
    return text.length <= 2 * MAX_DEPTH || nestsWithin(value, MAX_DEPTH) ? value : undefined
  } catch {
    return undefined
  }
}

export const parseObject = (text: string): Record<string, unknown> | undefined => {
  const value = parseJson(text)
  return isRecord(value) ? value : undefined
}

/** A copy of a JSON value with `change` applied to every string in it, keys included. */
export function mapStrings<A>(value: A, change: (text: string) => string): A
export function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value)
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change))
  if (!isRecord(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]))
}

const LONE_SURROGATE_ESCAPE = /\\ud[89a-f]/

/** JSON with no half of a surrogate pair, which providers and strict readers refuse. */
export const toJson = (value: unknown): string => {
  const json = JSON.stringify(value)
  return LONE_SURROGATE_ESCAPE.test(json) ? JSON.stringify(mapStrings(value, (text) => text.toWellFormed())) : json
}

/** A value as it would be read back from its JSON. */
export const asJson = <A>(value: A): A => JSON.parse(toJson(value))

/** One JSONL line. Unicode's other line breaks are escaped, since Python's `splitlines` splits on them. */
export const toJsonLine = (value: unknown): string =>
  `${toJson(value).replace(/[\u0085\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)}\n`
