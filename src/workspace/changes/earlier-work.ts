import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { matchesGlob } from "../../domain/glob.ts"
import { findGitRoot, isWithin, realPath } from "../../host/files.ts"
import { statsAt } from "../../host/stats.ts"
import { type GitEffect, splitNul } from "../git.ts"
import type { Changes } from "./changes.ts"
import { type Stash, type StatusLine, stashesIn } from "./shadow.ts"
import type { Look } from "./survey.ts"

/** `paths` are absolute, and may be globs. Without them it is the whole repository. */
type Loss =
  | {
      readonly _tag: "Tracked"
      readonly paths: ReadonlyArray<string> | undefined
      /** What is staged survives. */
      readonly isFromIndex?: boolean
      readonly keepsConflicts?: boolean
      readonly hasSubmodules?: boolean
      /** A word that git takes for a path only if it names no commit. */
      readonly unlessRevision?: string | undefined
    }
  | {
      readonly _tag: "Untracked"
      readonly paths: ReadonlyArray<string> | undefined
      readonly hasIgnored: boolean
      readonly hasOthers: boolean
    }
  | { readonly _tag: "Stash"; readonly entry: string | undefined }
  | { readonly _tag: "Tree"; readonly path: string }
  | { readonly _tag: "Submodules" }

/** A git command that throws something away, and what the line does before it. */
export interface Discard {
  readonly loss: Loss
  /** `undefined` if only running the line would tell. */
  readonly cwd: string | undefined
  readonly followsChange: boolean
  readonly followsAdd: boolean
  readonly followsClone: boolean
}

/** The paths were written from a folder that may have been reached through a link. */
const matcherOf = (paths: ReadonlyArray<string> | undefined): ((path: string) => boolean) => {
  const real = paths?.flatMap((each) => [realPath(each), join(realPath(dirname(each)), basename(each))])
  return (path) =>
    real?.some(
      (each) =>
        isWithin(each, path) || isWithin(path, each) || matchesGlob(each, path) || matchesGlob(`${each}/*`, path),
    ) ?? true
}

/** Where a file system keeps no birth time, everything counts as old. */
const isBornSince = (path: string, time: number): boolean => (statsAt(path)?.birthtimeMs ?? 0) > time

const pathOf = ({ shadow }: Look, { name }: Pick<StatusLine, "name">): string => join(shadow.root, name, ".")

const inSubmodules = (look: Look, looks: ReadonlyArray<Look>): Array<string> =>
  looks.flatMap((inner) =>
    inner !== look && inner.prefix.startsWith(look.prefix) ? inner.dirty.map((entry) => pathOf(inner, entry)) : [],
  )

const tracked = Effect.fnUntraced(function* (look: Look, loss: Extract<Loss, { _tag: "Tracked" }>, discard: Discard) {
  const { origin, gitWith } = look.shadow
  const isNamed = matcherOf(loss.paths)
  const named = look.dirty.filter(
    (entry) => isNamed(pathOf(look, entry)) && !(loss.keepsConflicts && entry.code === "UU"),
  )
  if (named.length === 0 || !origin) return []
  if (loss.unlessRevision !== undefined && (yield* origin.hasRevision(loss.unlessRevision))) return []
  const listed = yield* gitWith({ GIT_INDEX_FILE: origin.index })(["ls-files", "-sz"])
  const index = new Map(Array.from(listed.matchAll(/\d+ (\w+) \d\t([^\0]+)/g), ([, blob, name]) => [name, blob]))
  const isLost = ({ name, code, staged }: StatusLine): boolean => {
    // An untracked file is safe from these commands until the run adds it.
    if (code === "??") return index.has(name) || discard.followsAdd
    return !(loss.isFromIndex && code[1] === "." && index.get(name) === staged && !discard.followsChange)
  }
  return named.filter(isLost).map((entry) => pathOf(look, entry))
})

const untracked = Effect.fnUntraced(function* (look: Look, loss: Extract<Loss, { _tag: "Untracked" }>, since: number) {
  const list = look.shadow.git(["ls-files", "-oiz", "--exclude-standard", "--directory"])
  const ignored = (loss.hasIgnored ? splitNul(yield* list) : []).map((name) => pathOf(look, { name }))
  // A file that was only staged is untracked once the run resets the index.
  const others = loss.hasOthers ? look.dirty.filter(({ code }) => /^[?A]/.test(code)) : []
  const old = yield* trying(systemError, () => ignored.filter((path) => !isBornSince(path, since)))
  return [...others.map((entry) => pathOf(look, entry)), ...old].filter(matcherOf(loss.paths))
})

const stashed = Effect.fnUntraced(function* (look: Look, entry: string | undefined, { followsChange }: Discard) {
  const { origin, git } = look.shadow
  if (!origin) return []
  const all = yield* trying(systemError, () => stashesIn(origin.stashLog))
  const number = entry?.match(/^(?:stash@\{)?(\d+)\}?$/)?.[1]
  const doomed = number === undefined || followsChange ? all : all.slice(Number(number), Number(number) + 1)
  // Every worktree shares the stash, so a new entry may be the user's too.
  const isOwn = (each: Stash): boolean =>
    each.branch === origin.branch && !origin.stashes.some(({ commit }) => commit === each.commit)
  if (!doomed.every(isOwn)) return ["the stash"]
  // What the line itself stashes can't be looked at.
  if (followsChange || look.dirty.length === 0) return look.dirty.map((each) => pathOf(look, each))
  const names = yield* Effect.forEach(doomed, ({ commit }) =>
    Effect.zipWith(
      git(["diff-tree", "-r", "-z", "--name-only", `${commit}^1`, commit]),
      Effect.orElseSucceed(git(["ls-tree", "-rz", "--name-only", `${commit}^3`]), () => ""),
      (changed, added) => splitNul(changed + added),
    ),
  )
  const held = new Set(names.flat())
  return look.dirty.filter(({ name }) => held.has(name)).map((each) => pathOf(look, each))
})

/**
 * The work from before the turn that a command would discard; `undefined` where there is no record to tell by.
 * `since` is when the turn began.
 */
export const earlierWork = (
  discard: Discard,
  changes: Changes | undefined,
  since: number,
): GitEffect<ReadonlyArray<string> | undefined> =>
  Effect.gen(function* () {
    const { loss, cwd, followsClone } = discard
    const folder = loss._tag === "Tree" ? (loss.path.startsWith("/") ? loss.path : undefined) : cwd
    if (folder === undefined || !fs.existsSync(folder)) return followsClone ? [] : undefined
    const root = findGitRoot(realPath(folder))
    if (root === undefined) return undefined
    // A linked worktree is new, but the stash that it sees is not.
    const isClone =
      loss._tag !== "Stash" || (yield* trying(systemError, () => fs.statSync(join(root, ".git")).isDirectory()))
    const { looks } = changes ? yield* changes.record : { looks: [] }
    const look = looks.find(({ shadow }) => shadow.root === root && shadow.origin)
    if (!look || loss._tag === "Tree")
      return !look && isClone && (yield* trying(systemError, () => isBornSince(root, since))) ? [] : undefined
    switch (loss._tag) {
      case "Tracked":
        return [...(yield* tracked(look, loss, discard)), ...(loss.hasSubmodules ? inSubmodules(look, looks) : [])]
      case "Untracked":
        return yield* untracked(look, loss, since)
      case "Stash":
        return yield* stashed(look, loss.entry, discard)
      case "Submodules":
        return inSubmodules(look, looks)
    }
  })
