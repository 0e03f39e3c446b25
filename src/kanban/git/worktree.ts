import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { makePrivateFolder } from "../../host/files.ts"
import { type GitEffect, gitIn } from "../../workspace/git.ts"
import { returnOwnVersions } from "../../workspace/swap.ts"
import { worktreeEnvironment } from "../../workspace/worktrees/environment.ts"
import { openWorktree } from "../../workspace/worktrees/open.ts"
import { makeWorktreeRoot } from "../../workspace/worktrees/root.ts"
import { checksOf } from "../card-settings.ts"
import { rootOf } from "../paths.ts"
import type { Place } from "../place.ts"
import { checkoutAt, commitOf, currentBranch, gitEnvOf } from "./card-git.ts"
import type { CardTree, TreeRequest } from "./card-tree.ts"
import { commitOldWork } from "./old-cards.ts"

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
      envFor: (given) => worktreeEnvironment(tree, given, { commands: checksOf(attempt, card), folder }),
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
