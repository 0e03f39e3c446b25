import * as fs from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import { digestOf } from "../../domain/digest.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { listFolder } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { statsAt } from "../../host/stats.ts"
import type { GitEffect } from "../git.ts"
import { gitIn, splitNul } from "../git.ts"
import { outermost } from "./ignored-files.ts"
import type { Worktree } from "./record.ts"
import { ownGitFolder } from "./record.ts"
import { listSubmodules } from "./submodules.ts"

/** Python writes its bytecode wherever it imports from, and git refreshes a submodule's index whenever it looks. */
const IS_REMADE = /\/__pycache__(\/[^/]+\.pyc)?$|\.git\/worktrees\/[^/]+\/modules\/.+\/index$/

/** An empty folder is no work, as git agrees. */
const EMPTY = digestOf("")

const fingerprint = (path: string): string => {
  const stats = statsAt(path)
  if (!stats?.isDirectory()) return `${stats?.size} ${stats?.ctimeMs}`
  const parts = listFolder(path).flatMap((name) => {
    const part = IS_REMADE.test(`${path}/${name}`) ? EMPTY : fingerprint(`${path}/${name}`)
    return part === EMPTY ? [] : name + part
  })
  return digestOf(parts.join())
}

const digestAll = (folder: string, names: ReadonlyArray<string>): Effect.Effect<string, SystemError> =>
  trying(systemError, () => digestOf(names.map((name) => fingerprint(resolve(folder, name))).join()))

type Stock = Pick<Worktree, "included" | "includedDigest">
type Place = Pick<Worktree, "path" | "repository">

/** Git is never run in a submodule, whose config a sandboxed command may have written. `undefined` if all are empty. */
export const digestSubmodules = (tree: Place, env: Env): GitEffect<string | undefined> =>
  Effect.gen(function* () {
    const names = (yield* listSubmodules(tree.path, env)).map(({ name }) => name)
    const modules = join(yield* ownGitFolder(tree, env), "modules")
    const all = [...names, modules]
    const isEmpty = yield* trying(systemError, () =>
      all.every((name) => listFolder(resolve(tree.path, name)).length === 0),
    )
    return isEmpty ? undefined : yield* digestAll(tree.path, all)
  })

/** Lines of `git status`: two letters, a space and a path. */
const statusOf = (tree: Place, env: Env): GitEffect<Array<string>> =>
  Effect.map(
    gitIn(
      tree.path,
      env,
    )([
      ...["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"],
      ...["--untracked-files=all", "--ignored=matching"],
    ]),
    splitNul,
  )

/** Declares that `known`, and whatever has the status `mark`, is nobody's work as it now stands. */
export const takeStock = (tree: Place, known: ReadonlyArray<string>, mark: RegExp, env: Env): GitEffect<Stock> =>
  Effect.gen(function* () {
    const found = (yield* statusOf(tree, env)).flatMap((line) => (mark.test(line) ? line.slice(3) : []))
    const included = outermost([...known, ...found])
    return { included, includedDigest: yield* digestAll(tree.path, included) }
  })

/** Declares the same of `names` alone. A change to what was in stock before still shows. */
export const addToStock = (tree: Worktree, names: ReadonlyArray<string>): Effect.Effect<Stock, SystemError> =>
  Effect.gen(function* () {
    const included = outermost([...tree.included, ...names])
    const isIntact = (yield* digestAll(tree.path, tree.included)) === tree.includedDigest
    return { included, includedDigest: isIntact ? yield* digestAll(tree.path, included) : tree.includedDigest }
  })

const hasNewFiles = (tree: Worktree, env: Env): GitEffect<boolean> =>
  Effect.map(statusOf(tree, env), (lines) => {
    const included = new Set([...tree.included, ...(tree.pending ?? [])])
    const others = lines.map((line) => line.slice(3))
    return (
      lines.some((line) => !/^[?!]/.test(line)) ||
      outermost([...included, ...others]).some((name) => !included.has(name) && !IS_REMADE.test(`/${name}`))
    )
  })

/** Status doesn't look at a file that is marked assume-unchanged (a small letter) or skip-worktree (S). */
const hasHiddenFiles = (tree: Worktree, env: Env): GitEffect<boolean> =>
  Effect.map(gitIn(tree.path, env)(["ls-files", "-v", "-z"]), (index) =>
    splitNul(index).some((line) => /^[a-zS]/.test(line) && fs.existsSync(join(tree.path, line.slice(2)))),
  )

const hasHistory = (tree: Worktree, env: Env): GitEffect<boolean> =>
  Effect.gen(function* () {
    const git = gitIn(tree.path, env)
    const tips = yield* git(["rev-parse", "HEAD", `refs/heads/${tree.branch}`])
    const visited = yield* git(["reflog", "--format=%H", "HEAD", "--"])
    if (
      `${tips}\n${visited}`
        .trim()
        .split("\n")
        .some((commit) => commit !== tree.base)
    )
      return true
    return (yield* git(["stash", "list", "--format=%gs"])).includes(` ${tree.branch}: `)
  })

/** The cheap signs come first: a tree with work in it is seldom walked. */
export const holdsWork = (tree: Worktree, env: Env): GitEffect<boolean> =>
  Effect.exists(
    [
      hasNewFiles(tree, env),
      hasHistory(tree, env),
      hasHiddenFiles(tree, env),
      Effect.map(digestSubmodules(tree, env), (digest) => digest !== tree.submoduleDigest),
      Effect.map(digestAll(tree.path, tree.included), (digest) => digest !== tree.includedDigest),
    ],
    identity,
  )
