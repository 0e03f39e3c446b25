import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import type * as Scope from "effect/Scope"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import {
  findGitRoot,
  isWithin,
  listFolder,
  makePrivateFolder,
  readTextFile,
  realPath,
  writeAtomically,
} from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { storePath } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import { gitIn } from "../git.ts"
import type { BareTree } from "./furnish.ts"
import { bringPending, furnish } from "./furnish.ts"
import type { Worktree } from "./record.ts"
import { readWorktree, saveWorktree, worktreeRecord } from "./record.ts"
import { discardWorktree, eraseFolder } from "./remove.ts"

export interface WorktreeRequest {
  readonly home: Home
  /** The folder that new trees are made in. */
  readonly root: string
  readonly id: string
  readonly owner: string
  /** A folder of the checkout. */
  readonly folder: string
  /** For git and the repository's hooks. */
  readonly env: Env
  /** The commit that a new branch starts from; by default the checkout's HEAD. */
  readonly start?: string | undefined
}

const ADD_ATTEMPTS = 5

/** The repository and commit that a worktree for `folder` starts from. */
export const findBase = (
  folder: string,
  env: Env,
  start = "HEAD",
): GitEffect<Pick<Worktree, "repository" | "base">> => {
  const repository = findGitRoot(folder)
  if (!repository) return systemError(`${folder} is not in a git repository`)
  const explain = ({ message }: SystemError): string => {
    if (message.includes("safe.directory"))
      return `git won't use ${repository}, which another user owns. If you trust it, run: git config --global --add safe.directory ${repository}`
    return message.includes("Needed a single revision") ? `${repository} has no commit to start from` : message
  }
  return Effect.mapBoth(gitIn(repository, { ...env, LC_ALL: "C" })(["rev-parse", "--verify", `${start}^{commit}`]), {
    onSuccess: (base) => ({ repository, base }),
    onFailure: (error) => systemError(explain(error)),
  })
}

const checkOut = ({ path, repository, branch, base }: BareTree, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    const git = gitIn(repository, env)
    if (!(yield* git(["branch", "--list", branch, "--format=x"]))) yield* git(["branch", "--no-track", branch, base])
    // Two adds at once can each trip over the other's half-made entry.
    const pause = Effect.flatMap(Random.nextRange(20, 200), Effect.sleep)
    yield* git(["-c", "checkout.workers=0", "worktree", "add", "--quiet", path, branch]).pipe(
      Effect.tapError(() => pause),
      Effect.retry({ times: ADD_ATTEMPTS - 1, while: () => !fs.existsSync(path) }),
      // Git takes the folder away after any failure but the hook's.
      Effect.mapError((error) =>
        fs.existsSync(path) ? systemError(`the post-checkout hook failed (${error.message})`) : error,
      ),
    )
  })

/**
 * The worktree called `id`: the one that an earlier run kept, or a new one on the branch `hermes/ID`. Nothing may run in
 * it while it has `pending` folders.
 */
export const beginWorktree = ({ home, root, id, owner, folder, env, start }: WorktreeRequest): GitEffect<Worktree> =>
  Effect.gen(function* () {
    const kept = yield* trying(systemError, () => readWorktree(home, id))
    // While this file is there, the tree that it names is half made, and nothing has run in it.
    const making = storePath(home, "worktrees", `${id}.making`)
    const cutOff = yield* trying(systemError, () => readTextFile(making))
    if (kept && cutOff === undefined && fs.existsSync(kept.path)) return yield* saveWorktree(home, { ...kept, owner })

    const { repository, base } = yield* findBase(folder, env, start)
    // An empty file names the folder beside it, where trees used to be.
    const remains = cutOff === "" ? realPath(storePath(home, "worktrees", id)) : (cutOff ?? kept?.path)
    if (remains) yield* eraseFolder({ path: remains, repository }, env)
    const plan = { path: join(root, id), repository, branch: `hermes/${id}`, base: kept?.base ?? base, owner }
    if (fs.existsSync(plan.path))
      return yield* systemError(`${plan.path} exists, but its record, ${worktreeRecord(home, id)}, can't be read`)

    const mark = trying(systemError, () => {
      makePrivateFolder(dirname(making))
      writeAtomically(making, plan.path)
      if (isWithin(repository, root) && root !== repository && listFolder(root).length === 0)
        fs.writeFileSync(join(root, ".gitignore"), "*\n")
    })
    const make = checkOut(plan, env).pipe(
      Effect.zipRight(furnish(plan, env)),
      Effect.flatMap((tree) => saveWorktree(home, tree)),
      Effect.onError(() => Effect.ignore(kept ? eraseFolder(plan, env) : discardWorktree(home, plan, env))),
    )
    return yield* Effect.acquireUseRelease(
      mark,
      () => make,
      () => Effect.sync(() => fs.rmSync(making, { force: true })),
    )
  })

/** The like, with all its dependencies. */
export const openWorktree = (request: WorktreeRequest): GitEffect<Worktree> =>
  Effect.flatMap(beginWorktree(request), (tree) => bringPending(request.home, tree, request.env))

/** A tree that goes with the scope, whatever is in it by then. */
export const temporaryWorktree = (
  request: WorktreeRequest,
): Effect.Effect<Worktree, SystemError, Processes | Scope.Scope> =>
  Effect.acquireRelease(Effect.interruptible(beginWorktree(request)), (tree) =>
    Effect.ignore(discardWorktree(request.home, tree, request.env)),
  ).pipe(Effect.flatMap((tree) => bringPending(request.home, tree, request.env)))
