import { attempt } from "../host/attempt.ts"
import { parseYaml } from "./yaml.ts"

// Upstream's `config set` stores a list as the text that was typed, and `${VAR}` can give nothing but text.

const listIn = (text: string): Array<unknown> | undefined => {
  const parsed = attempt(() => parseYaml(text, "", () => true).value)
  return Array.isArray(parsed) ? parsed : undefined
}

const OPENS_QUOTED_LIST = /^\s*\[\s*["']/

/** A list as it is, the list that a text spells, or else the text alone. A botched list is left for the schema to refuse. */
export const itemsOf = (value: unknown): unknown => {
  if (typeof value !== "string") return value
  const list = /^\s*(\[[\s\S]*\]\s*$|- )/.test(value) ? listIn(value) : undefined
  return list ?? (OPENS_QUOTED_LIST.test(value) ? value : [value])
}

/** `[ -f a ]` and `[[ … ]]` are commands, and a sentence may begin with a dash. */
export const freeItemsOf = (value: unknown): unknown =>
  typeof value !== "string" || /^\s*\[([^\s[]|\s+(["']).*?\2\s*,)/s.test(value) ? itemsOf(value) : [value]

export const splitNames = (text: string): Array<string> => text.split(/[,\n]/).flatMap((name) => name.trim() || [])

export const namesOf = (value: unknown): unknown => {
  const items = itemsOf(value)
  return Array.isArray(items) ? items.flatMap((item) => (typeof item === "string" ? splitNames(item) : [item])) : items
}
