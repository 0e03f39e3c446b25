import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { makePrivateFolder } from "../../host/files.ts"
import { type GitEffect, gitIn } from "../../workspace/git.ts"
import { returnOwnVersions } from "../../workspace/swap.ts"
import { worktreeEnvironment } from "../../workspace/worktrees/environment.ts"
import { openWorktree } from "../../workspace/worktrees/open.ts"
import { readWorktree } from "../../workspace/worktrees/record.ts"
import { makeWorktreeRoot } from "../../workspace/worktrees/root.ts"
import type { CardSettings } from "../card-settings.ts"
import { rootOf } from "../paths.ts"
import type { Place } from "../place.ts"
import { checkoutAt, commitOf, currentBranch, gitEnvOf } from "./card-git.ts"
import type { CardTree, TreeRequest } from "./card-tree.ts"
import { commitWork } from "./commit.ts"

/** The boards of version 1 left a card's work uncommitted in its tree. Such a card has no `start`. */
export const commitOldWork = (card: CardSettings, id: string, title: string): GitEffect<void> =>
  Effect.gen(function* () {
    const tree = yield* trying(systemError, () => readWorktree(rootOf(card.settings.home), id))
    if (!tree || !fs.existsSync(tree.path)) return
    const request = { title, start: tree.base, brought: tree.included, isWork: () => true }
    const obstacles = yield* commitWork(yield* checkoutAt(tree.path, gitEnvOf(card)), request)
    if (obstacles.length > 0) yield* systemError(`the work in ${tree.path} can't be committed. ${obstacles.join(" ")}`)
  })

/** The card's worktree of a local repository, on the branch `hermes/ID`. */
export const openCardWorktree = ({
  attempt,
  place,
  card,
  owner,
}: TreeRequest<Extract<Place, { kind: "worktree" }>>): GitEffect<CardTree> =>
  Effect.gen(function* () {
    const [env, folder] = [gitEnvOf(card), place.path]
    if (!fs.existsSync(folder)) return yield* systemError(`there is no folder ${folder}`)
    const repository = gitIn(folder, env)
    const base = attempt.base ?? (yield* currentBranch(repository)) ?? "HEAD"
    const start = base === "HEAD" ? base : `refs/heads/${base}`
    const [home, root] = [rootOf(card.settings.home), yield* makeWorktreeRoot(card.settings)]
    const tree = yield* openWorktree({ home, root, id: attempt.id, owner, folder, env, start })
    yield* trying(systemError, () => returnOwnVersions(card.settings.home, tree.path))
    return {
      ...(yield* checkoutAt(tree.path, env)),
      cwd: yield* trying(systemError, () => makePrivateFolder(join(tree.path, relative(tree.repository, folder)))),
      branch: tree.branch,
      base,
      brought: tree.included,
      envFor: (given) => worktreeEnvironment(tree, given),
      baseTip: commitOf(repository, start),
      tipOf: ({ id, title, branch, start }) =>
        Effect.zipRight(
          start === null ? commitOldWork(card, id, title) : Effect.void,
          Effect.mapError(commitOf(repository, `refs/heads/${branch}`), () =>
            systemError(`the branch ${branch} of the parent card ${id} is gone`),
          ),
        ),
      publish: Effect.succeed(tree.branch),
      published: tree.branch,
      leave: () => Effect.void,
    }
  })
