import { isRecord } from "effect/Predicate"
import type { Path } from "./yaml.ts"

/** Config keys as they were written, before decoding. */
export type Tree = Readonly<Record<string, unknown>>

/** A dotted key and its value. */
export type Override = readonly [key: string, value: unknown]

export const valueAt = (tree: unknown, key: string): unknown =>
  key.split(".").reduce((branch, part) => (isRecord(branch) ? branch[part] : undefined), tree)

export const setIn = (tree: unknown, [key, ...rest]: ReadonlyArray<string>, value: unknown): Tree => {
  const branch = isRecord(tree) ? tree : {}
  return key === undefined ? branch : { ...branch, [key]: rest.length ? setIn(branch[key], rest, value) : value }
}

/** Each value that is not a map, with the keys that lead to it. */
export const leavesOf = (value: unknown, path: Path = []): Array<readonly [Path, unknown]> =>
  isRecord(value) ? Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key])) : [[path, value]]

/** Upstream writes `null` or `""` for a key that is not set. In `args`, an empty text is an argument. */
const withoutBlanks = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutBlanks)
  if (!isRecord(value)) return value
  const set = Object.entries(value).filter(([, item]) => item !== null && item !== "" && item !== undefined)
  return Object.fromEntries(set.map(([key, item]) => [key, withoutBlanks(item)]))
}

/** The sections that may be a single value, and the key that the value is for. */
export const SHORT_FORMS = { model: "default", checkpoints: "enabled", sandbox: "mode" } as const

/** Spells out the short forms, and upstream's old `max_turns` and `terminal.env_type`. Blanks stay. */
export const spelledOut = ({ max_turns, ...rest }: Tree): Tree => {
  const tree: Record<string, unknown> = rest
  for (const [key, field] of Object.entries(SHORT_FORMS))
    if (/^(string|boolean|number)$/.test(typeof tree[key])) tree[key] = { [field]: tree[key] }
  if (isRecord(tree.terminal) && tree.terminal.env_type !== undefined) {
    const { env_type, ...terminal } = tree.terminal
    tree.terminal = { backend: env_type, ...terminal }
  }
  const agent = tree.agent ?? {}
  return max_turns !== undefined && isRecord(agent)
    ? { ...tree, agent: { ...agent, max_turns: agent.max_turns ?? max_turns } }
    : tree
}

export const normalize = (raw: Tree): Tree => {
  const cleaned = withoutBlanks(spelledOut(raw))
  return isRecord(cleaned) ? cleaned : {}
}

export const withOverrides = (tree: Tree, overrides: ReadonlyArray<Override>): Tree =>
  overrides.reduce((result, [key, value]) => normalize(setIn(result, key.split("."), value)), normalize(tree))
