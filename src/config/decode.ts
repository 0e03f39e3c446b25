import * as Either from "effect/Either"
import type * as ParseResult from "effect/ParseResult"
import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Config } from "./schema.ts"

export type Tree = Readonly<Record<string, unknown>>

/** A dotted key and its value. */
export type Override = readonly [key: string, value: unknown]

/** Upstream writes `null` or `""` for a key that is not set. */
const withoutBlanks = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutBlanks)
  if (!isRecord(value)) return value
  const set = Object.entries(value).filter(([, item]) => item !== null && item !== "" && item !== undefined)
  return Object.fromEntries(set.map(([key, item]) => [key, withoutBlanks(item)]))
}

/** The sections that may be a single value, and the key that the value is for. */
export const SHORT_FORMS = { model: "default", checkpoints: "enabled", sandbox: "mode" } as const

/** Spells out the short forms, and upstream's old top-level `max_turns`. */
export const normalize = (raw: Tree): Tree => {
  const cleaned = withoutBlanks(raw)
  const { max_turns, ...tree }: Record<string, unknown> = isRecord(cleaned) ? cleaned : {}
  for (const [key, field] of Object.entries(SHORT_FORMS))
    if (typeof tree[key] === "string" || typeof tree[key] === "boolean") tree[key] = { [field]: tree[key] }
  const agent = tree.agent ?? {}
  return max_turns !== undefined && isRecord(agent) ? { ...tree, agent: { max_turns, ...agent } } : tree
}

const setIn = (tree: unknown, [key, ...rest]: ReadonlyArray<string>, value: unknown): Tree => {
  const branch = isRecord(tree) ? tree : {}
  return key === undefined ? branch : { ...branch, [key]: rest.length ? setIn(branch[key], rest, value) : value }
}

export const withOverrides = (tree: Tree, overrides: ReadonlyArray<Override>): Tree =>
  overrides.reduce((result, [key, value]) => normalize(setIn(result, key.split("."), value)), normalize(tree))

export interface Mismatch {
  readonly key: string
  readonly expected: string
}

// Effect's own formatters quote the value, which may be a secret.
const mismatchOf = (issue: ParseResult.ParseIssue, path: ReadonlyArray<PropertyKey>): Mismatch => {
  const at = (expected: string): Mismatch => ({ key: path.map(String).join("."), expected })
  if (issue._tag === "Pointer") return mismatchOf(issue.issue, path.concat(issue.path))
  if (issue._tag === "Transformation") return mismatchOf(issue.issue, path)
  if (issue._tag === "Missing" || issue._tag === "Unexpected") return at("given")
  const inner = issue._tag === "Composite" ? [issue.issues].flat().find(({ _tag }) => _tag === "Pointer") : undefined
  return inner
    ? mismatchOf(inner, path)
    : at(
        String(issue.ast)
          .replace(/^(ReadonlyArray<|\[).*/s, "a list")
          .replace(/^\{.*/s, "a map of keys"),
      )
}

const decode = Schema.decodeUnknownEither(Config)

export const decodeConfig = (tree: Tree): Either.Either<Config, Mismatch> =>
  Either.mapLeft(decode(tree), (error) => mismatchOf(error.issue, []))

/** The dotted keys of `tree` that decoding dropped. */
export const unusedKeys = (tree: unknown, used: unknown): Array<string> =>
  isRecord(tree) && isRecord(used)
    ? Object.entries(tree).flatMap(([key, value]) =>
        Object.hasOwn(used, key) ? unusedKeys(value, used[key]).map((inner) => `${key}.${inner}`) : [key],
      )
    : []

/** A key of ours in another letter case or with dashes. Passing over it would silently drop a gate or a budget. */
export const misspelledKey = (
  tree: Tree,
  config: Config,
): { readonly written: string; readonly key: string } | undefined => {
  const isOurs = (key: string): boolean => {
    const probe = withOverrides({}, [[key, "?"]])
    return Either.match(decodeConfig(probe), {
      onLeft: () => true,
      onRight: (used) => unusedKeys(probe, used).length === 0,
    })
  }
  return unusedKeys(tree, config)
    .map((written) => ({ written, key: written.normalize("NFKC").trim().toLowerCase().replace(/[- ]/g, "_") }))
    .find(({ written, key }) => written !== key && isOurs(key))
}
