import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { MIB } from "../../domain/limits.ts"
import type { Git, GitEffect } from "../git.ts"
import { type Shadow, type StatusLine, updateIndex } from "./shadow.ts"
import { GONE, signatureAt, signatureOf, visibleStats } from "./signature.ts"

/** What is known of a file that differs from HEAD. */
export interface Mark {
  readonly signature: string
  /** Whether the tree has its content. */
  readonly isKept: boolean
  readonly isTracked: boolean
}

/** One repository's files at one moment. */
export interface TreeState {
  readonly tree: string
  readonly marks: ReadonlyMap<string, Mark>
}

/** What a snapshot goes on from. Its tree is given only if the index is known to be that tree. */
export type Earlier = Pick<TreeState, "marks"> & { readonly tree?: string | undefined }

export interface Difference {
  readonly name: string
  readonly isNew: boolean
  readonly isTracked: boolean
  /** Whether the earlier version can be brought back. */
  readonly hasOriginal: boolean
  readonly hasPatch: boolean
}

export interface SnapshotRules {
  readonly isLeftOut: (name: string) => boolean
  /** Kept before any other file. */
  readonly isGuarded: (name: string) => boolean
}

// Past these, a file is known by its signature alone: a data set or an unignored node_modules must not slow a run.
const MAX_FILE_BYTES = 8 * MIB
const MAX_TOTAL_BYTES = 64 * MIB
const MAX_UNTRACKED_FILES = 1000

const canRead = (path: string, stats: fs.Stats): boolean => {
  try {
    if (stats.isFile()) fs.accessSync(path, fs.constants.R_OK)
    return stats.isFile() || stats.isSymbolicLink()
  } catch {
    return false
  }
}

/** Decides which of the files that `git status` listed go into the index, and which leave it. */
const sortOut = (
  root: string,
  entries: ReadonlyArray<StatusLine>,
  earlier: TreeState["marks"],
  rules: SnapshotRules,
) => {
  // Git lists a file that isn't kept every time, unless it is gone, as it was committed, or now ignored.
  const marks = new Map([...earlier].filter(([name, mark]) => mark.isKept || isIgnoredSince(root, name, mark)))
  const [added, removed]: [Array<string>, Array<string>] = [[], []]
  let [bytes, untracked] = [0, 0]
  const ranked = entries.map((entry) => {
    const isGuarded = rules.isGuarded(entry.name)
    return { ...entry, isGuarded, rank: isGuarded ? 0 : entry.code === "??" ? entry.name.split("/").length : 0.5 }
  })
  for (const { name, code, isGuarded } of ranked.sort((a, b) => a.rank - b.rank)) {
    const [path, known] = [join(root, name), earlier.get(name)]
    if (rules.isLeftOut(name) || (known && code[1] === ".")) continue
    const stats = code[1] === "D" ? undefined : visibleStats(path)
    const isTracked = known?.isTracked ?? code !== "??"
    // A name that is not UTF-8 can't be handed back to git.
    const signature = !stats && name.includes("\ufffd") ? code : signatureOf(stats)
    const isGone = signature === GONE || (stats?.isDirectory() === true && code !== "??")
    const hasRoom =
      bytes + (stats?.size ?? 0) <= MAX_TOTAL_BYTES &&
      (isGuarded || ((stats?.size ?? 0) <= MAX_FILE_BYTES && (isTracked || untracked < MAX_UNTRACKED_FILES)))
    const isPassedOver = known?.signature === signature && !known.isKept
    const isAdded = stats !== undefined && code[1] !== "." && hasRoom && !isPassedOver && canRead(path, stats)
    if (isAdded) [bytes, untracked] = [bytes + stats.size, untracked + Number(!isTracked)]
    if (isAdded) added.push(name)
    // No tree can be written while the index holds a conflict.
    else if (isGone || code === "UU") removed.push(name)
    marks.set(name, { signature: isGone ? GONE : signature, isKept: isAdded || isGone || code[1] === ".", isTracked })
  }
  return { marks, added, removed }
}

const isIgnoredSince = (root: string, name: string, mark: Mark): boolean =>
  !mark.isTracked && signatureAt(join(root, name)) === mark.signature

/** Takes what `git status` listed into the shadow's index, so that the next status lists only what is newer. */
export const takeSnapshot = Effect.fnUntraced(function* (
  { root, git }: Shadow,
  entries: ReadonlyArray<StatusLine>,
  earlier: Earlier,
  rules: SnapshotRules,
) {
  const { marks, added, removed } = yield* trying(systemError, () => sortOut(root, entries, earlier.marks, rules))
  // Once the index is split, git writes only the entries that changed. A whole one costs more than a status.
  const splitting: Git = (args, input) => git(["-c", "core.splitIndex=true", ...args], input)
  yield* updateIndex(splitting, ["--force-remove"], removed)
  yield* updateIndex(splitting, ["--add", "--remove", "--replace"], added)

  const tree = (added.length + removed.length === 0 && earlier.tree) || (yield* git(["write-tree", "--missing-ok"]))
  return { tree, marks } satisfies TreeState
})

/** `after` is the later snapshot. */
export const differences = (shadow: Shadow, before: TreeState, after: TreeState): GitEffect<Array<Difference>> =>
  Effect.gen(function* () {
    const flags = ["-r", "-z", "--name-status", "--no-renames", "--ignore-submodules"]
    const listed = before.tree === after.tree ? "" : yield* shadow.git(["diff-tree", ...flags, before.tree, after.tree])
    const inTrees = new Map(Array.from(listed.matchAll(/(\w)\0([^\0]+)\0/g), ([, code, name = ""]) => [name, code]))
    const unkept = [...before.marks, ...after.marks].flatMap(([name, { isKept }]) => (isKept ? [] : name))
    return [...new Set([...inTrees.keys(), ...unkept])].flatMap((name): Array<Difference> => {
      const [was, is] = [before.marks.get(name), after.marks.get(name)]
      const hasOriginal = was?.isKept ?? true
      const hasPatch = hasOriginal && (is?.isKept ?? true)
      if (!hasPatch && was?.signature === (is?.signature ?? signatureAt(join(shadow.root, name)))) return []
      const isTracked = (was ?? is)?.isTracked ?? true
      const isNew = hasPatch ? inTrees.get(name) === "A" : was ? was.signature === GONE : !isTracked
      return [{ name, isNew, isTracked, hasOriginal, hasPatch }]
    })
  })
