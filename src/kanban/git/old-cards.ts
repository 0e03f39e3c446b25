import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import type { GitEffect } from "../../workspace/git.ts"
import { gitIn } from "../../workspace/git.ts"
import { readWorktree } from "../../workspace/worktrees/record.ts"
import type { Card } from "../card.ts"
import type { CardSettings } from "../card-settings.ts"
import { rootOf } from "../paths.ts"
import { checkoutAt, currentBranch, gitEnvOf } from "./card-git.ts"
import type { RepositoryPlace } from "./card-tree.ts"
import { commitWork } from "./commit.ts"
import { mirrorOf } from "./mirror.ts"

// What the cards of a version 1 board lack.

/** The branch that a card lands on. An old card has none on record. */
export const baseOf = ({ base }: Card, place: RepositoryPlace, card: CardSettings): GitEffect<string> => {
  if (base !== null && base !== "HEAD") return Effect.succeed(base)
  if (place.kind === "worktree")
    return Effect.map(currentBranch(gitIn(place.path, card.env)), (branch) => branch ?? "HEAD")
  return place.ref ? Effect.succeed(place.ref) : mirrorOf(card.settings.home, place.url, card.env).defaultBranch
}

/** An old card, which has no `start`, has its work uncommitted in its tree. */
export const commitOldWork = (card: CardSettings, id: string, title: string): GitEffect<void> =>
  Effect.gen(function* () {
    const tree = yield* trying(systemError, () => readWorktree(rootOf(card.settings.home), id))
    if (!tree || !fs.existsSync(tree.path)) return
    const request = { title, start: tree.base, brought: tree.included, isWork: () => true }
    const obstacles = yield* commitWork(yield* checkoutAt(tree.path, gitEnvOf(card)), request)
    if (obstacles.length > 0) yield* systemError(`the work in ${tree.path} can't be committed. ${obstacles.join(" ")}`)
  })
