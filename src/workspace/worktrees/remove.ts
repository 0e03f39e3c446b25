import * as fs from "node:fs"
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import type { Home } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import { removeTree } from "../../host/remove-tree.ts"
import type { GitEffect } from "../git.ts"
import { gitIn } from "../git.ts"
import { deleteInShares } from "../shares.ts"
import type { Worktree } from "./record.ts"
import { ownGitFolder, worktreeRecord } from "./record.ts"

type Doomed = Pick<Worktree, "path" | "repository" | "branch" | "base">

const forget = (home: Home, tree: Doomed, env: Env, keepsBranch = false): GitEffect<void> =>
  Effect.gen(function* () {
    if (!keepsBranch)
      yield* Effect.ignore(gitIn(tree.repository, env)(["update-ref", "-d", `refs/heads/${tree.branch}`, tree.base]))
    yield* trying(systemError, () => fs.rmSync(worktreeRecord(home, basename(tree.path)), { force: true }))
  })

/** For a tree that is proven to hold no work, or is gone. One that a person has locked stays, and so does a branch that has moved. */
export const removeWorktree = (
  home: Home,
  tree: Worktree,
  env: Env,
  { keepsBranch }: { readonly keepsBranch?: boolean } = {},
): GitEffect<void> =>
  Effect.gen(function* () {
    const own = yield* Effect.orElseSucceed(ownGitFolder(tree, env), () => undefined)
    const brought = [...tree.included, ...(tree.pending ?? [])].map((name) => join(tree.path, name))
    if (own && !fs.existsSync(join(own, "locked"))) yield* deleteInShares(brought, env)
    // Git's own check would object to the submodules and files that we brought.
    const remove = gitIn(tree.repository, env)(["worktree", "remove", "--force", tree.path])
    yield* Effect.catchIf(
      remove,
      () => !fs.existsSync(tree.path),
      () => Effect.void,
    )
    yield* forget(home, tree, env, keepsBranch)
  })

/** Removes the folder and git's note of it, whatever it holds and however far it was made. */
export const eraseFolder = (tree: Pick<Worktree, "path" | "repository">, env: Env): GitEffect<void> =>
  Effect.zipRight(
    removeTree(tree.path),
    // Git keeps a half-made tree locked, which takes the second --force.
    Effect.ignore(gitIn(tree.repository, env)(["worktree", "remove", "--force", "--force", tree.path])),
  )

/** Removes a tree with all that is in it. A branch that has moved stays. */
export const discardWorktree = (home: Home, tree: Doomed, env: Env): GitEffect<void> =>
  Effect.zipRight(eraseFolder(tree, env), forget(home, tree, env))
