import { isRecord } from "effect/Predicate"
import type { Env, HostService } from "../host/host.ts"
import { resolvePath } from "../host/host.ts"
import { holdsList, holdsText, unusedKeys } from "./keys.ts"
import { itemsOf, namesOf } from "./lists.ts"
import { droppedSafeguard, isEmptySafeguard } from "./safeguards.ts"
import type { Override, Tree } from "./tree.ts"
import { leavesOf, normalize, setIn, spelledOut, valueAt, withOverrides } from "./tree.ts"
import { expandVariables } from "./variables.ts"
import { parseYaml } from "./yaml.ts"

/** The config keys from one place. */
export interface Layer {
  /** A file's path, or what else a person would call the place. */
  readonly source: string
  readonly written: Tree
  /** With its variables filled in, and its paths made whole. */
  readonly tree: Tree
  /** Why a run must not start on it: it would lose a gate, a limit or a sandbox. */
  readonly flaw?: string | undefined
}

const PATH_KEYS = ["agent.output_schema", "sandbox.writable", "skills.external_dirs", "worktree_root"]

/** `tree`, with its relative paths taken from `folder`. */
export const withPathsFrom = (host: HostService, folder: string, tree: Tree): Tree => {
  const whole = (path: unknown): unknown => (typeof path === "string" ? resolvePath(host, folder, path) : path)
  return PATH_KEYS.reduce((result, key) => {
    const [value, path] = [valueAt(tree, key), key.split(".")]
    if (value === undefined) return result
    const paths = holdsList(path) ? itemsOf(value) : [value]
    if (!Array.isArray(paths)) return result
    return setIn(result, path, holdsList(path) ? paths.map(whole) : whole(value))
  }, tree)
}

/** Throws a sentence if the text is no map of keys. */
export const readLayer = (source: string, text: string, env: Env): Layer => {
  const { value, repeated } = parseYaml(text, source, (path) => holdsText(path) || path.join() === "model")
  const written = value ?? {}
  if (!isRecord(written)) throw new Error(`${source} must be a map of keys.`)
  const problem = droppedSafeguard(written, env, repeated)
  return { source, written, tree: normalize(expandVariables(written, env)), flaw: problem && `${source}: ${problem}` }
}

/** A program's keys, which may be dotted. Nothing of upstream's is among them, so an unknown key is a mistake. */
export const objectLayer = (source: string, given: Tree): Layer => {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined)
  const nested = entries.map(([key, value]) => spelledOut(setIn({}, key.split("."), value)))
  const written = nested.reduce((lower, upper) => merged(lower, upper), {})
  const [unknown] = unusedKeys(written)
  if (unknown) throw new Error(`${source}: ${unknown.join(".")} is not a config key that hermes-headless uses.`)
  const empty = leavesOf(written).find(([path, value]) => isEmptySafeguard([path.join("."), value]))
  if (empty) throw new Error(`${source}: ${empty[0].join(".")} is empty.`)
  return { source, written, tree: normalize(written) }
}

/** A later file must not lift an earlier one's guards by naming its own. `+NAME` adds a toolset. */
export const addsUp = (key: string, value: unknown): boolean =>
  /^(hooks\.[^.]+|approvals\.deny|sandbox\.writable)$/.test(key) ||
  (/^(toolsets|platform_toolsets\.cli)$/.test(key) && /^\+[^,]*(,\+[^,]*)*$/.test(String(namesOf(value))))

const mergedValue = (lower: unknown, upper: unknown, key: string): unknown => {
  if (lower === undefined || upper === undefined) return upper === undefined ? lower : upper
  if (addsUp(key, upper)) return [lower, upper].flatMap(itemsOf)
  if (!isRecord(lower) || !isRecord(upper)) return upper
  // The old server's arguments and headers are not for the new one.
  if (/^mcp_servers\.[^.]+$/.test(key) && (upper.command ?? upper.url) !== undefined) return upper
  return merged(lower, upper, `${key}.`)
}

const merged = (lower: Tree, upper: Tree, prefix = ""): Tree =>
  Object.fromEntries(
    Object.keys({ ...lower, ...upper }).map((key) => [key, mergedValue(lower[key], upper[key], prefix + key)]),
  )

/** A URL, key and model belong to the provider beside them: they must not follow a later layer to another. */
const forProvider = (tree: Tree, chosen: unknown): Tree => {
  const configured = valueAt(tree, "model.provider") ?? (valueAt(tree, "model.base_url") ? "custom" : chosen)
  const isSame =
    chosen === undefined || chosen === "auto" || String(chosen).toLowerCase() === String(configured).toLowerCase()
  return isSame || (configured === "auto" && !valueAt(tree, "model.base_url")) ? tree : { ...tree, model: {} }
}

const modelIn = (tree: Tree): unknown => valueAt(tree, "model.default") ?? valueAt(tree, "model.model")

/** Prices belong to the model beside them. */
const forModel = (tree: Tree, chosen: unknown): Tree =>
  chosen === undefined || String(modelIn(tree) ?? chosen) === String(chosen)
    ? tree
    : withOverrides(tree, [
        ["model.pricing", null],
        ["model.default", chosen],
      ])

/** `lower`, less what must give way to `upper` though its key is another. */
const beneath = (lower: Tree, upper: Tree): Tree => {
  const tree = forModel(forProvider(lower, valueAt(upper, "model.provider")), modelIn(upper))
  const toolsets = valueAt(tree, "platform_toolsets.cli")
  return upper.toolsets === undefined || toolsets === undefined ? tree : { ...tree, toolsets, platform_toolsets: {} }
}

/** Maps are merged key by key. Any other value replaces the one beneath it. */
export const stack = (trees: ReadonlyArray<Tree>): Tree =>
  trees.reduce((lower, upper) => merged(beneath(lower, upper), upper), {})

/** A flag replaces what the files say, or unsets it. But it too only adds hooks, folders and `+NAME`. */
export const underFlags = (tree: Tree, overrides: ReadonlyArray<Override>): Tree =>
  overrides.reduce(
    (lower, [key, value]) => {
      const adds = key === "hooks" || (key !== "approvals.deny" && addsUp(key, value))
      return withOverrides(lower, [[key, adds ? mergedValue(valueAt(lower, key), value, key) : value]])
    },
    beneath(tree, withOverrides({}, overrides)),
  )
