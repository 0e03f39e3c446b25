import { basename, dirname, join } from "node:path"
import { partition } from "effect/Array"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { isWithin, realPath } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import { removeTree } from "../../host/remove-tree.ts"
import { isFolder, statsAt } from "../../host/stats.ts"
import type { Git, GitEffect } from "../git.ts"
import { gitIn, splitNul } from "../git.ts"
import { bring } from "./copy.ts"
import { findNeededFiles, isDependency } from "./ignored-files.ts"
import { addToStock, digestSubmodules, takeStock } from "./inspect.ts"
import type { Worktree } from "./record.ts"
import { saveWorktree } from "./record.ts"
import { bringSubmodules } from "./submodules.ts"

export type BareTree = Pick<Worktree, "path" | "repository" | "branch" | "base" | "owner">

const bringAll = ({ repository, path }: BareTree, names: ReadonlyArray<string>, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    // Links come last, so that one to another of these stays a link.
    const isLink = (name: string): boolean => realPath(join(repository, name)) !== join(repository, name)
    for (const group of partition(names, isLink))
      yield* Effect.forEach(group, (name) => bring(name, { from: repository, to: path }, env), { concurrency: 4 })
  })

/** The dependency folders among `names` whose absence nothing would notice until a tool is called. */
const whichCanWait = (
  { repository, path }: BareTree,
  names: ReadonlyArray<string>,
  env: Env,
): GitEffect<Array<string>> =>
  Effect.gen(function* () {
    const isFree = (name: string): boolean =>
      realPath(join(path, name)) === join(path, name) &&
      isFolder(dirname(join(path, name))) &&
      !statsAt(join(path, name))
    const folders = yield* trying(systemError, () =>
      names.filter((name) => isDependency(repository, name) && isFolder(join(repository, name)) && isFree(name)),
    )
    if (folders.length === 0) return []
    // These exit with 1 if they find nothing.
    const ask = (...args: Parameters<Git>): GitEffect<string> =>
      Effect.orElseSucceed(gitIn(path, env)(...args), () => "")
    const [ignored, imports, index] = yield* Effect.all(
      [
        ask(["check-ignore", "-z", "--stdin"], folders.map((name) => `${name}/\0`).join("")),
        // Rules and skills are read at the start, and may be imported or linked from a package.
        ask(["grep", "-ohE", "@[^[:space:]]+/", "--", "*.md"]),
        ask(["ls-files", "--stage", "-z"]),
      ],
      { concurrency: 3 },
    )
    const linked = Array.from(index.matchAll(/(?<=^|\0)120000 [^\t]+\t([^\0]+)/g), ([, name = ""]) =>
      realPath(join(path, name)),
    )
    return splitNul(ignored)
      .map((name) => name.slice(0, -1))
      .filter((name) => !imports.includes(`${basename(name)}/`) && !linked.some((to) => isWithin(join(path, name), to)))
  })

/** Gives a new tree what it needs from the checkout, except for what can be left `pending`. */
export const furnish = (tree: BareTree, env: Env): GitEffect<Worktree> =>
  Effect.gen(function* () {
    const submodules = yield* bringSubmodules(tree.repository, tree.path, env)
    const [own = [], ...theirs] = yield* Effect.forEach([".", ...submodules], (folder) =>
      Effect.map(findNeededFiles(join(tree.repository, folder), env), (names) =>
        names.map((name) => join(folder, name)),
      ),
    )
    const pending = yield* whichCanWait(tree, own, env)
    const now = own.filter((name) => !pending.includes(name))
    yield* bringAll(tree, [...now, ...theirs.flat()], env)
    const [stock, submoduleDigest] = yield* Effect.all(
      [takeStock(tree, now, /^[?!]/, env), digestSubmodules(tree, env)],
      { concurrency: 2 },
    )
    return { version: 1, ...tree, ...stock, submoduleDigest, pending: pending.length > 0 ? pending : undefined }
  })

/** Copies the pending folders, from the start if an earlier try was cut off. */
export const bringPending = (home: Home, tree: Worktree, env: Env): GitEffect<Worktree> =>
  Effect.gen(function* () {
    if (!tree.pending) return tree
    // A folder on the way that has become a link leads to something that isn't ours.
    const places = tree.pending.map((name) => join(tree.path, name))
    yield* Effect.forEach(
      places.filter((path) => realPath(dirname(path)) === dirname(path)),
      removeTree,
    )
    yield* bringAll(tree, tree.pending, env)
    return yield* saveWorktree(home, { ...tree, ...(yield* addToStock(tree, tree.pending)), pending: undefined })
  })
