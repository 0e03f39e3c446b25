import * as Either from "effect/Either"
import { decodeConfig } from "./decode.ts"
import { holdsList, holdsText, unusedKeys } from "./keys.ts"
import { isEmptySafeguard } from "./safeguards.ts"
import type { Override } from "./tree.ts"
import { withOverrides } from "./tree.ts"
import { parseYaml } from "./yaml.ts"

/** A value from the command line: YAML if it opens a map or a list of maps, else the text, which the schema reads. */
export const parseValue = (key: string, text: string): unknown => {
  const path = key.split(".")
  if (!/^[[{]/.test(text) || holdsList(path) || holdsText(path)) return text
  return parseYaml(text, key, (inner) => holdsText([...path, ...inner])).value
}

const assignmentOf = (text: string): Override => {
  const [, key, value = ""] = text.match(/^([^=\s]+)=([\s\S]*)$/) ?? []
  if (key === undefined) throw new Error("--set takes KEY=VALUE, such as agent.max_turns=50.")
  return [key, parseValue(key, value)]
}

/** Checks overrides apart from any file, so that a bad one is a usage error. `flagOf` says what to blame for a key. */
export const checkOverrides = (overrides: ReadonlyArray<Override>, flagOf: (key: string) => string): void => {
  if (overrides.length === 0) return
  const empty = overrides.find(isEmptySafeguard)
  if (empty) throw new Error(`${flagOf(empty[0])} needs a value.`)
  // One price is no whole `pricing` by itself, but may complete the file's.
  const tree = withOverrides(
    {},
    overrides.filter(([key]) => !key.includes(".pricing.")),
  )
  Either.getOrThrowWith(decodeConfig(tree), ({ key, expected }) => new Error(`${flagOf(key)} must be ${expected}.`))
  const [unknown] = unusedKeys(tree)
  if (unknown) throw new Error(`--set: ${unknown.join(".")} is not a config key that hermes-headless uses.`)
}

/** The values of `--set KEY=VALUE`. Throws a sentence for a bad form, a bad value or an unknown key. */
export const parseAssignments = (assignments: ReadonlyArray<string>): Array<Override> => {
  const overrides = assignments.map(assignmentOf)
  checkOverrides(overrides, (key) => `--set ${key}`)
  return overrides
}
