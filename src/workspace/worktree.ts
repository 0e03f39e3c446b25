import * as fs from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import * as Schema from "effect/Schema"
import { digestOf } from "../domain/digest.ts"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import { parseJson } from "../domain/json.ts"
import {
  findGitRoot,
  isWithin,
  listFolder,
  makePrivateFolder,
  readTextFile,
  realPath,
  writeAtomically,
} from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { storePath } from "../host/home.ts"
import type { Env } from "../host/host.ts"
import { type GitEffect, gitIn, splitNul } from "./git.ts"

/** Stored beside the tree, as `ID.json`. */
const Worktree = Schema.Struct({
  version: Schema.Literal(1),
  path: Schema.String,
  repository: Schema.String,
  branch: Schema.String,
  base: Schema.String,
  /** What `.worktreeinclude` brought in, and a digest of its sizes and times. */
  included: Schema.Array(Schema.String),
  includedDigest: Schema.String,
  owner: Schema.String,
})
export type Worktree = typeof Worktree.Type

export interface Work {
  readonly changedFiles: ReadonlyArray<string>
  readonly isUntouched: boolean
}

const ADD_ATTEMPTS = 5

const readWorktree = (path: string): Worktree | undefined => {
  const stored = parseJson(readTextFile(path) ?? "")
  return Schema.is(Worktree)(stored) ? stored : undefined
}

export const listWorktrees = (home: Home): Array<Worktree> =>
  listFolder(storePath(home, "worktrees")).flatMap((name) =>
    name.endsWith(".json") ? (readWorktree(storePath(home, "worktrees", name)) ?? []) : [],
  )

/** The repository and commit that a worktree for `folder` starts from. */
export const findBase = (folder: string, env: Env): GitEffect<Pick<Worktree, "repository" | "base">> => {
  const repository = findGitRoot(folder)
  if (!repository) return new SystemError({ message: `${folder} is not in a git repository` })
  return Effect.mapBoth(gitIn(repository, env)(["rev-parse", "--verify", "HEAD^{commit}"]), {
    onSuccess: (base) => ({ repository, base }),
    onFailure: ({ message }) => new SystemError({ message: `${repository} has no commit to start from (${message})` }),
  })
}

const fingerprint = (path: string): string => {
  const stats = fs.lstatSync(path, { throwIfNoEntry: false })
  if (!stats?.isDirectory()) return `${stats?.size} ${stats?.ctimeMs}`
  return digestOf(
    listFolder(path)
      .map((name) => name + fingerprint(join(path, name)))
      .join(),
  )
}

const digestIncluded = (tree: string, included: ReadonlyArray<string>): string =>
  digestOf(included.map((name) => fingerprint(join(tree, name))).join())

/** Copies, never links: a write through a link would land in the checkout. */
const copyIncluded = (repository: string, tree: string): Array<string> =>
  (readTextFile(join(repository, ".worktreeinclude")) ?? "").split("\n").flatMap((line) => {
    if (/^\s*(#|$)/.test(line)) return []
    const source = resolve(repository, line.trim().replace(/^\/+/, ""))
    const [name, real] = [relative(repository, source), realPath(source)]
    const target = join(tree, name)
    const staysInside = isWithin(repository, real) && isWithin(tree, realPath(dirname(target)))
    if (name === "" || /^\.git(\/|$)/.test(name) || !staysInside || !fs.existsSync(source)) return []
    fs.cpSync(real, target, {
      recursive: true,
      force: false,
      verbatimSymlinks: true,
      mode: fs.constants.COPYFILE_FICLONE,
    })
    return [name]
  })

/** The worktree called `id`: the one that an earlier run kept, or a new one from the HEAD of `folder`. */
export const openWorktree = (home: Home, id: string, owner: string, folder: string, env: Env): GitEffect<Worktree> =>
  Effect.gen(function* () {
    const path = join(yield* trying(systemError, () => realPath(makePrivateFolder(storePath(home, "worktrees")))), id)
    const save = (tree: Worktree): GitEffect<Worktree> =>
      Effect.as(
        trying(systemError, () => writeAtomically(`${path}.json`, JSON.stringify(tree))),
        tree,
      )
    const kept = yield* trying(systemError, () => readWorktree(`${path}.json`))
    // While this file is there, the tree is half made, and nothing has run in it.
    const making = `${path}.making`
    const wasCutOff = fs.existsSync(making)
    if (wasCutOff) yield* trying(systemError, () => fs.rmSync(path, { recursive: true, force: true }))
    if (kept && fs.existsSync(path)) return yield* save({ ...kept, owner })
    if (fs.existsSync(path))
      return yield* new SystemError({ message: `${path} exists, but ${path}.json can't be read` })

    const { repository, base } = yield* findBase(folder, env)
    yield* trying(systemError, () => fs.writeFileSync(making, ""))
    const git = gitIn(repository, env)
    const branch = `hermes/${id}`
    if (!(yield* git(["branch", "--list", branch, "--format=x"]))) yield* git(["branch", "--no-track", branch, base])
    // Git still lists a tree that has gone, and keeps a half-made one locked, which takes the second --force.
    const force = wasCutOff ? ["--force", "--force"] : kept ? ["--force"] : []
    // Two adds at once can each trip over the other's half-made entry.
    const pause = Effect.flatMap(Random.nextRange(20, 200), Effect.sleep)
    yield* git(["worktree", "add", "--quiet", ...force, path, branch]).pipe(
      Effect.tapError(() => pause),
      Effect.retry({ times: ADD_ATTEMPTS - 1, while: () => !fs.existsSync(path) }),
    )
    const included = yield* trying(systemError, () => copyIncluded(repository, path))
    const includedDigest = yield* trying(systemError, () => digestIncluded(path, included))
    const tree = yield* save({
      version: 1,
      path,
      repository,
      branch,
      base: kept?.base ?? base,
      included,
      includedDigest,
      owner,
    })
    yield* trying(systemError, () => fs.rmSync(making))
    return tree
  })

export const inspectWorktree = (tree: Worktree, env: Env): GitEffect<Work> =>
  Effect.gen(function* () {
    const git = gitIn(tree.path, env)
    const isIncluded = (file: string): boolean => tree.included.some((name) => isWithin(name, file.replace(/\/$/, "")))
    // Status would run git inside a submodule, under a config that a sandboxed command may have written.
    const flags = ["-z", "--no-renames", "--ignore-submodules=dirty"]
    const status = splitNul(
      yield* git(["status", "--porcelain", "--untracked-files=all", "--ignored=matching", ...flags]),
    )
    const entries = status.filter((entry) => !(/^[?!]/.test(entry) && isIncluded(entry.slice(3))))
    const tracked = splitNul(yield* git(["diff", "--name-only", ...flags, tree.base, "--"]))
    const untracked = entries.flatMap((entry) => (entry.startsWith("??") ? entry.slice(3) : []))
    const visited = yield* git(["rev-parse", "HEAD", `refs/heads/${tree.branch}`]).pipe(
      Effect.zipWith(git(["reflog", "--format=%H", "HEAD", "--"]), (tips, log) => `${tips}\n${log}`.trim().split("\n")),
    )
    const isIncludedIntact =
      (yield* trying(systemError, () => digestIncluded(tree.path, tree.included))) === tree.includedDigest
    return {
      changedFiles: [...new Set([...tracked, ...untracked])].sort(),
      isUntouched: entries.length === 0 && isIncludedIntact && visited.every((commit) => commit === tree.base),
    }
  })

/** For a tree that is proven untouched, or already gone. A branch that has moved stays. */
export const removeWorktree = (tree: Worktree, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    const git = gitIn(tree.repository, env)
    if (fs.existsSync(tree.path)) {
      const included = yield* gitIn(tree.path, env)(["ls-files", "--others", "--exclude-standard", "--directory"])
      // Without --force git makes its own check as well, so it is given only for what we copied in.
      yield* git(["worktree", "remove", ...(included ? ["--force"] : []), tree.path])
    } else yield* Effect.ignore(git(["worktree", "remove", tree.path]))
    yield* Effect.ignore(git(["update-ref", "-d", `refs/heads/${tree.branch}`, tree.base]))
    yield* trying(systemError, () => fs.rmSync(`${tree.path}.json`, { force: true }))
  })
