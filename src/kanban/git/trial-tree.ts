import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type SystemError, systemError, trying } from "../../domain/errors.ts"
import { randomHex } from "../../domain/random.ts"
import { isWithin, makePrivateFolder, realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { makeOwner } from "../../host/owner.ts"
import type { Processes } from "../../host/processes.ts"
import { removeTree } from "../../host/remove-tree.ts"
import { type Git, type GitEffect, gitIn } from "../../workspace/git.ts"
import { bring } from "../../workspace/worktrees/copy.ts"
import { worktreeEnvironment } from "../../workspace/worktrees/environment.ts"
import { findNeededFiles, isDependency } from "../../workspace/worktrees/ignored-files.ts"
import { temporaryWorktree } from "../../workspace/worktrees/open.ts"
import { makeWorktreeRoot } from "../../workspace/worktrees/root.ts"
import type { CardSettings } from "../card-settings.ts"
import { rootOf } from "../paths.ts"
import { type Checkout, checkoutAt, commitOf, gitEnvOf } from "./card-git.ts"
import type { RepositoryPlace } from "./card-tree.ts"
import { cloneAt, isRejectedAsStale, push } from "./clone.ts"
import { mirrorOf } from "./mirror.ts"

/** A throwaway tree with the latest base checked out, in which a merge is tried. */
export interface TrialTree extends Checkout {
  readonly cwd: string
  /** The folder that the card was made for. */
  readonly folder: string
  readonly checkEnv: Env
  /** The tip of the card's branch. */
  readonly work: string
  /** Moves the base forward to a commit. False if the base has moved in the meantime. */
  readonly moveBase: (commit: string) => GitEffect<boolean>
}

interface TrialRequest {
  readonly id: string
  readonly card: CardSettings
  readonly base: string
  readonly branch: string
  readonly checks: ReadonlyArray<string>
}

type Opening = Effect.Effect<TrialTree, SystemError, Processes | Scope.Scope>

const trialName = (): string => `landing_${randomHex(12)}`

/** What the worker installed in its clone, if that is on this host, so that the check finds what it found there. */
const bringDependencies = (from: string, to: string, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    if (!fs.existsSync(join(from, ".git"))) return
    // A link of the worker's making may lead to what its sandbox hid.
    const isOwnDependency = (name: string): boolean =>
      isDependency(from, name) && isWithin(from, realPath(join(from, name)))
    for (const name of (yield* findNeededFiles(from, env)).filter(isOwnDependency))
      yield* bring(name, { from, to }, env)
  })

const inClone = (url: string, { id, card, base, branch }: TrialRequest): Opening =>
  Effect.gen(function* () {
    const env = gitEnvOf(card)
    const mirror = mirrorOf(card.settings.home, url, env)
    const root = yield* makeWorktreeRoot(card.settings)
    const path = join(root, trialName())
    yield* Effect.addFinalizer(() => Effect.ignore(removeTree(path)))
    const work = yield* mirror.fetch(branch)
    const checkout = yield* cloneAt(mirror, path, `refs/heads/${base}`, base, env)
    yield* mirror.copyInto(path, branch)
    yield* bringDependencies(join(root, id, "clone"), path, env)
    const moveBase = (commit: string): GitEffect<boolean> =>
      Effect.catchIf(Effect.as(push(checkout, commit, base), true), isRejectedAsStale, () => Effect.succeed(false))
    return { ...checkout, cwd: path, folder: path, checkEnv: card.env, work, moveBase }
  })

/** Both ways refuse anything but a fast-forward, and to touch a file that holds unsaved work. */
const fastForward = (repository: Git, base: string, commit: string, env: Env): GitEffect<unknown> =>
  Effect.gen(function* () {
    const ref = `refs/heads/${base}`
    const checkedOutIn = yield* repository(["for-each-ref", "--format=%(worktreepath)", ref])
    if (!checkedOutIn) return yield* repository(["fetch", "--quiet", "--no-write-fetch-head", ".", `${commit}:${ref}`])
    const flags = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"]
    return yield* Effect.mapError(gitIn(checkedOutIn, env)(["merge", ...flags, commit]), ({ message }) =>
      systemError(`${base} is checked out in ${checkedOutIn}, which was left as it is: ${message}`),
    )
  })

const inWorktree = (folder: string, { card, base, branch, checks }: TrialRequest): Opening =>
  Effect.gen(function* () {
    const [env, home] = [gitEnvOf(card), rootOf(card.settings.home)]
    const repository = gitIn(folder, env)
    const tipOf = (name: string): GitEffect<string> =>
      Effect.mapError(commitOf(repository, `refs/heads/${name}`), () => systemError(`${folder} has no branch ${name}`))
    const [start, work] = [yield* tipOf(base), yield* tipOf(branch)]
    const [root, owner] = [yield* makeWorktreeRoot(card.settings), yield* makeOwner(home)]
    const tree = yield* temporaryWorktree({ home, root, id: trialName(), owner, folder, env, start })
    const checkout = yield* checkoutAt(tree.path, env)
    // The tree's own branch goes with it only if it hasn't moved.
    yield* checkout.git(["checkout", "--quiet", "--detach"])
    return {
      ...checkout,
      cwd: yield* trying(systemError, () => makePrivateFolder(join(tree.path, relative(tree.repository, folder)))),
      folder,
      checkEnv: yield* worktreeEnvironment(tree, card.env, { commands: checks, folder }),
      work,
      moveBase: (commit) =>
        Effect.flatMap(tipOf(base), (tip) =>
          tip === start ? Effect.as(fastForward(repository, base, commit, env), true) : Effect.succeed(false),
        ),
    }
  })

export const openTrialTree = (place: RepositoryPlace, request: TrialRequest): Opening =>
  place.kind === "git" ? inClone(place.url, request) : inWorktree(place.path, request)
