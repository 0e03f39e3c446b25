import * as Either from "effect/Either"
import type { Override } from "./decode.ts"
import { decodeConfig, unusedKeys, withOverrides } from "./decode.ts"
import { parseValue } from "./yaml.ts"

const assignmentOf = (text: string): Override => {
  const [, key, value = ""] = text.match(/^([^=\s]+)=([\s\S]*)$/) ?? []
  if (key === undefined) throw new Error("--set takes KEY=VALUE, such as agent.max_turns=50.")
  return [key, parseValue(value, `--set ${key}`)]
}

/** Checks overrides apart from any file, so that a bad one is a usage error. `flagOf` says what to blame for a key. */
export const checkOverrides = (overrides: ReadonlyArray<Override>, flagOf: (key: string) => string): void => {
  // One price is no whole `pricing` by itself, but may complete the file's.
  const tree = withOverrides(
    {},
    overrides.filter(([key]) => !key.includes(".pricing.")),
  )
  const config = Either.getOrThrowWith(
    decodeConfig(tree),
    ({ key, expected }) => new Error(`${flagOf(key)} must be ${expected}.`),
  )
  const [unknown] = unusedKeys(tree, config)
  if (unknown) throw new Error(`--set: ${unknown} is not a config key that hermes-headless uses.`)
}

/** The values of `--set KEY=VALUE`. Throws a sentence for a bad form, a bad value or an unknown key. */
export const parseAssignments = (assignments: ReadonlyArray<string>): Array<Override> => {
  const overrides = assignments.map(assignmentOf)
  checkOverrides(overrides, (key) => `--set ${key}`)
  return overrides
}
