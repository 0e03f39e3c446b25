import * as Either from "effect/Either"
import { isRecord } from "effect/Predicate"
import { parseJson, parseObject } from "../domain/json.ts"

// Models are trained on other agents' tools, and some servers' parsers guess at types. Asking again mends neither, so a
// call with one plain meaning is given that meaning here.

export type Arguments = Readonly<Record<string, unknown>>

/** For each argument, what other agents call it. Case and separators never matter. */
export type Aliases = Readonly<Record<string, ReadonlyArray<string>>>

export const PATH_ALIASES = ["file_path", "file", "file_name", "target_file", "absolute_path"]

const bare = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, "")

/** The arguments under the tool's own names, or what is wrong. Null is how models leave one out. */
export const withOwnNames = (
  given: Arguments,
  names: ReadonlyArray<string>,
  aliases: Aliases,
): Either.Either<Arguments, string> => {
  const named = new Map<string, { readonly key: string; readonly value: unknown }>()
  for (const [key, value] of Object.entries(given)) {
    if (value === null) continue
    const fits = (name: string): boolean => bare(name) === bare(key)
    const name = names.find(fits) ?? Object.keys(aliases).find((own) => fits(own) || aliases[own]?.some(fits)) ?? key
    const earlier = named.get(name)
    if (earlier && JSON.stringify(earlier.value) !== JSON.stringify(value))
      return Either.left(`${earlier.key} and ${key} mean the same, but differ`)
    named.set(name, { key, value })
  }
  return Either.right(Object.fromEntries(Array.from(named, ([name, { value }]) => [name, value])))
}

export const numberIn = (value: unknown): number | undefined => {
  if (typeof value === "number") return value
  return typeof value === "string" && /^\s*-?\d+(\.\d+)?\s*$/.test(value) ? Number(value) : undefined
}

const booleanIn = (value: unknown): boolean | undefined => {
  const word = typeof value === "object" ? "" : String(value).trim()
  return /^(true|false|1|0)$/i.test(word) ? /^(true|1)$/i.test(word) : undefined
}

/** Not a fraction, whose spelling is lost: 1.10 arrives as 1.1. */
const textIn = (value: unknown): unknown =>
  typeof value === "boolean" || Number.isSafeInteger(value) ? String(value) : value

const listIn = (value: unknown): ReadonlyArray<unknown> => {
  const parsed = typeof value === "string" ? parseJson(value) : value
  return Array.isArray(parsed) ? parsed : [value]
}

const typed = (value: unknown, schema: unknown): unknown => {
  if (!isRecord(schema) || value === null) return value
  switch (schema.type) {
    case "number":
    case "integer":
      return numberIn(value) ?? value
    case "boolean":
      return booleanIn(value) ?? value
    case "string":
      return typeof value === "string" && Array.isArray(schema.enum) && !schema.enum.includes(value)
        ? (schema.enum.find((choice) => bare(String(choice)) === bare(value)) ?? value)
        : textIn(value)
    case "array":
      return listIn(value).map((item) => typed(item, schema.items))
    case "object": {
      const parsed = typeof value === "string" ? parseObject(value) : value
      return isRecord(parsed) ? withPlainTypes(parsed, schema.properties) : value
    }
    default:
      return value
  }
}

/** Gives each value the type that its JSON Schema asks for, where it plainly stands for one. The rest stay. */
export const withPlainTypes = (given: Arguments, properties: unknown): Arguments =>
  isRecord(properties)
    ? Object.fromEntries(Object.entries(given).map(([name, value]) => [name, typed(value, properties[name])]))
    : given
