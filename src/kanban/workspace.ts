import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import { randomHex } from "../domain/random.ts"
import { findGitRoot, makePrivateFolder, realPath } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { makeHost, resolvePath } from "../host/host.ts"
import { type GitEffect, gitIn, withoutGitLocation } from "../workspace/git.ts"
import { openWorktree } from "../workspace/worktree.ts"
import type { Attempt } from "./attempt.ts"
import { kanbanPath } from "./database.ts"

export interface CardWorkspace {
  readonly path: string
  /** Makes the work reachable from elsewhere, and gives the branch that holds it, if any. */
  readonly handBack: GitEffect<string | undefined>
}

const env = withoutGitLocation(process.env)

const split = (workspace: string): readonly [kind: string, place: string] => {
  const [, kind = "", place = ""] = workspace.match(/^([a-z]*):?(.*)$/s) ?? []
  return [kind, place]
}

/** The stored form of `--workspace`, with its path made absolute. Throws if it names nothing. */
export const parseWorkspace = (given: string): string => {
  const [kind, place] = split(given)
  if (given === "scratch" || (kind === "git" && /^[^-]/.test(place))) return given
  if (kind !== "worktree" && (kind !== "dir" || place === ""))
    throw new Error("--workspace must be scratch, dir:PATH, worktree or git:URL.")
  const path = realPath(resolvePath(makeHost(process.env, process.cwd()), ".", place))
  if (!fs.statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`--workspace: there is no folder ${path}.`)
  if (kind === "worktree" && !findGitRoot(path)) throw new Error(`--workspace: ${path} is not in a git repository.`)
  return `${kind}:${path}`
}

/** The folder of a scratch workspace or a clone: the kinds that are ours to delete. */
export const ownedFolder = (home: Home, card: string): string => kanbanPath(home, "workspaces", card)

/**
 * A git that is killed leaves locks and half-made state. So a clone serves again only if its last attempt handed its
 * work back; any other is set aside, with whatever is in it.
 */
const takeClone = (path: string, atRest: string): void => {
  if (fs.existsSync(atRest)) fs.rmSync(atRest)
  else if (fs.existsSync(path)) fs.renameSync(path, `${path}-unfinished-${randomHex(8)}`)
  makePrivateFolder(path)
}

const openClone = (folder: string, source: string, attempt: Attempt): GitEffect<CardWorkspace> =>
  Effect.gen(function* () {
    const [url = "", ref = "HEAD"] = source.split("#")
    const [path, atRest] = [join(folder, "clone"), join(folder, "at-rest")]
    const git = gitIn(path, env)
    const commitAll = Effect.gen(function* () {
      yield* git(["add", "--all"])
      if (!(yield* git(["status", "--porcelain", "--ignore-submodules=dirty"]))) return
      const hasAuthor = yield* Effect.isSuccess(git(["config", "user.email"]))
      const author = hasAuthor ? [] : ["-c", "user.name=hermes-headless", "-c", "user.email=hermes-headless@localhost"]
      yield* git([...author, "commit", "--quiet", "--no-verify", "--message", `Work on the card ${attempt.id}`])
    })
    yield* trying(systemError, () => takeClone(path, atRest))
    if (!fs.existsSync(join(path, ".git")))
      yield* Effect.zipRight(git(["init", "--quiet"]), git(["remote", "add", "origin", "--", url]))
    yield* git(["fetch", "--quiet", "origin", "--", attempt.branch ?? ref])
    const start = yield* git(["rev-parse", "FETCH_HEAD^{commit}"])
    // A branch for each delivery, so that a host that has lost its lock can't push over the accepted work.
    const branch = `hermes/${attempt.id}-${attempt.run}-${randomHex(4)}`
    yield* git(["checkout", "--quiet", "-b", branch, start])
    const push = Effect.gen(function* () {
      yield* commitAll
      if ((yield* git(["rev-parse", "HEAD"])) === start) return undefined
      yield* git(["push", "--quiet", "origin", `HEAD:refs/heads/${branch}`])
      return branch
    })
    return { path, handBack: Effect.tap(push, () => trying(systemError, () => fs.writeFileSync(atRest, ""))) }
  })

export const openCardWorkspace = (home: Home, attempt: Attempt): GitEffect<CardWorkspace> =>
  Effect.gen(function* () {
    const [kind, place] = split(attempt.workspace)
    const inPlace = (path: string, branch?: string): CardWorkspace => ({ path, handBack: Effect.succeed(branch) })
    if (kind === "dir")
      return fs.existsSync(place) ? inPlace(place) : yield* new SystemError({ message: `there is no folder ${place}` })
    if (kind === "worktree") {
      const tree = yield* openWorktree({ root: home.root, path: home.root }, attempt.id, "", place, env)
      return inPlace(
        yield* trying(systemError, () => makePrivateFolder(join(tree.path, relative(tree.repository, place)))),
        tree.branch,
      )
    }
    const path = yield* trying(systemError, () => makePrivateFolder(ownedFolder(home, attempt.id)))
    return kind === "git" ? yield* openClone(path, place, attempt) : inPlace(path)
  })
