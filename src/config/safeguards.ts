import { isDeepStrictEqual } from "node:util"
import { isRecord } from "effect/Predicate"
import type { Env } from "../host/host.ts"
import { itemsOf } from "./lists.ts"
import { misplacedKey } from "./misplaced-keys.ts"
import type { Override, Tree } from "./tree.ts"
import { normalize, setIn, spelledOut, valueAt } from "./tree.ts"
import { expandVariables, VARIABLE } from "./variables.ts"
import type { Repeated } from "./yaml.ts"

// Keys that we don't use are left alone and blanks mean "not set", as upstream. But a run that passes over a gate, a
// limit or a sandbox ends green all the same, so whatever looks like one is obeyed or refused.

/** None of these is upstream's, so a blank one was meant to hold something. */
const NEVER_BLANK = ["agent.verify", "agent.judge", "agent.protect", "agent.output_schema", "sandbox.mode"]
/** Of two lists under one key, neither is the other's correction. */
const LISTS = ["agent.verify", "agent.judge", "agent.protect", "agent.disabled_toolsets", "approvals.deny"]

const SAFEGUARDS = [
  ...new Set([...NEVER_BLANK, ...LISTS]),
  ...["max_turns", "run_budget_seconds", "token_budget", "cost_budget", "require_change", "fail_on_denial"].map(
    (name) => `agent.${name}`,
  ),
  ...["pre_tool_call", "post_tool_call", "pre_verify"].map((event) => `hooks.${event}`),
  "terminal.backend",
  "checkpoints.enabled",
  "worktree",
]

const isBlank = (value: unknown): boolean => value === null || (typeof value === "string" && /^\s*(#.*)?$/.test(value))

const textsIn = (value: unknown): Array<unknown> =>
  Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(textsIn) : [value]

/** A command may give the shell variables of its own. */
const unsetVariable = (text: string, env: Env): string | undefined =>
  Array.from(text.matchAll(VARIABLE), ([, name = ""]) => name).find(
    (name) => env[name] === undefined && !new RegExp(`\\b${name}=|\\b(for|read( -\\w+)*) ${name}\\b`).test(text),
  )

const unusableValue = (key: string, value: unknown, env: Env): string | undefined => {
  if (NEVER_BLANK.includes(key) && [value].flat().some(isBlank)) return `${key} is empty. Fill it in, or take it out.`
  if (/\.(deny|protect)$/.test(key) && typeof value === "string" && isDeepStrictEqual(itemsOf(value), [value]))
    if (/[,\n]/.test(value.trim().replace(/\{.*?\}/g, ""))) return `${key} must be a list, with one glob an item.`
  for (const text of textsIn(value)) {
    if (typeof text !== "string" || text === "") continue
    const unset = unsetVariable(text, env)
    if (unset) return `${key} uses \${${unset}}, which is not set.`
    if (expandVariables(text, env).trim() === "") return `${key} is empty, once its variables are filled in.`
  }
  return undefined
}

const lostToRepeat = (tree: Tree, { path, value, line }: Repeated): string | undefined => {
  const earlier = normalize(setIn({}, path, value))
  const lost = SAFEGUARDS.find((key) => {
    const [before, after] = [valueAt(earlier, key), valueAt(normalize(tree), key)]
    const isAsked = textsIn(before).some(Boolean) && before !== "local"
    const isList = LISTS.includes(key) || key.startsWith("hooks.")
    return isAsked && (after === undefined || (isList && !isDeepStrictEqual(before, after)))
  })
  return lost && `line ${line} repeats ${path.join(".")}, which would drop the earlier ${lost}. Join the two.`
}

/** Why a gate, a limit or a sandbox that `written` asks for would not hold, if so. */
export const droppedSafeguard = (
  written: Tree,
  env: Env,
  repeated: ReadonlyArray<Repeated> = [],
): string | undefined => {
  const tree = spelledOut(written)
  const problems = [
    misplacedKey(
      tree,
      SAFEGUARDS.map((key) => key.split(".")),
    ),
    ...SAFEGUARDS.map((key) => unusableValue(key, valueAt(tree, key), env)),
    ...repeated.map((each) => lostToRepeat(tree, each)),
  ]
  return problems.find(Boolean)
}

/** A flag's empty value is most often a shell variable that is not set. */
export const isEmptySafeguard = ([key, value]: Override): boolean =>
  [...SAFEGUARDS, "sandbox"].includes(key) && [value].flat().some(isBlank)
