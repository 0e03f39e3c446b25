import * as Effect from "effect/Effect"
import { type GitEffect, gitIn } from "../../workspace/git.ts"
import type { Card } from "../card.ts"
import type { CardSettings } from "../card-settings.ts"
import { commitOf, findCommit, gitEnvOf } from "./card-git.ts"
import type { RepositoryPlace } from "./card-tree.ts"
import { mirrorOf } from "./mirror.ts"
import { baseOf, commitOldWork } from "./old-cards.ts"

const AS_A_PATCH = [
  "--no-color",
  "--no-ext-diff",
  "--no-textconv",
  "--no-relative",
  "--src-prefix=a/",
  "--dst-prefix=b/",
]

/** A card's own work, without its parents', as a masked patch. */
export const diffOf = (
  done: Card & { readonly branch: string },
  place: RepositoryPlace,
  card: CardSettings,
): GitEffect<string> =>
  Effect.gen(function* () {
    const env = gitEnvOf(card)
    const mirror = place.kind === "git" ? mirrorOf(card.settings.home, place.url, env) : undefined
    const git = mirror?.git ?? gitIn(place.kind === "worktree" ? place.path : "/", env)
    const tipOf = mirror?.fetch ?? ((branch: string) => commitOf(git, branch))
    if (!mirror && done.start === null && done.status === "done") yield* commitOldWork(card, done.id, done.title)
    const tip = yield* tipOf(done.branch)
    const start =
      (done.start && (yield* findCommit(git, done.start))) || (yield* tipOf(yield* baseOf(done, place, card)))
    const patch = yield* git(["diff", ...AS_A_PATCH, `${start}...${tip}`, "--"])
    return patch && `${card.mask(patch)}\n`
  })
