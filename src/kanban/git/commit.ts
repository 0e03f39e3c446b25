import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { ifPresent, isWithin } from "../../host/files.ts"
import { type GitEffect, splitNul } from "../../workspace/git.ts"
import { type Checkout, isMerging, untrackedFiles } from "./card-git.ts"
import { innerRepositories, openOperations, stagedMarkers, unresolvedConflicts } from "./obstacles.ts"

export interface CommitRequest {
  readonly title: string
  /** The commit before the card's work. */
  readonly start: string
  /** What was copied in for the work to use, such as `.env`. */
  readonly brought: ReadonlyArray<string>
  /** Whether a new file is the worker's doing, and not a check's. */
  readonly isWork: (name: string) => boolean
}

const leftoversFile = ({ gitFolder }: Checkout): string => join(gitFolder, "hermes-leftovers")

/** The new files that the last commit left out, because a check alone had written them. */
export const leftoversOf = (checkout: Checkout): Set<string> =>
  new Set(splitNul(ifPresent(() => fs.readFileSync(leftoversFile(checkout), "utf8")) ?? ""))

/** So that the next attempt doesn't take them for work. The check will write them again. */
export const clearLeftovers = (checkout: Checkout): GitEffect<void> =>
  Effect.gen(function* () {
    const leftovers = yield* trying(systemError, () => leftoversOf(checkout))
    if (leftovers.size === 0) return
    const stillThere = (yield* untrackedFiles(checkout.git)).filter((name) => leftovers.has(name))
    yield* trying(systemError, () => {
      for (const name of stillThere) fs.rmSync(join(checkout.root, name), { recursive: true })
      fs.rmSync(leftoversFile(checkout))
    })
  })

/** Commits all the work in the tree, and with it a merge that has been resolved. Gives what stood in the way, if anything. */
export const commitWork = (
  checkout: Checkout,
  { title, start, brought, isWork }: CommitRequest,
): GitEffect<Array<string>> =>
  Effect.gen(function* () {
    const { git } = checkout
    const isBrought = (name: string): boolean => brought.some((path) => isWithin(path, name.replace(/\/$/, "")))
    const untracked = (yield* untrackedFiles(git)).filter((name) => !isBrought(name))
    const added = untracked.filter(isWork)
    const obstacles = [
      ...openOperations(checkout),
      ...(yield* unresolvedConflicts(checkout)),
      ...(yield* innerRepositories(checkout, start, added)),
    ]
    if (obstacles.length > 0) return obstacles
    yield* git(["add", "--update"])
    yield* git(["update-index", "--add", "--replace", "-z", "--stdin"], added.map((name) => `${name}\0`).join(""))
    const markers = yield* stagedMarkers(checkout, start)
    if (markers.length > 0) return markers
    if (isMerging(checkout) || (yield* git(["diff", "--cached", "--name-only", "--ignore-submodules=dirty"])))
      yield* git(["commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file=-"], title.replaceAll("\0", ""))
    const leftovers = untracked.filter((name) => !isWork(name))
    yield* trying(systemError, () => {
      fs.rmSync(leftoversFile(checkout), { force: true })
      fs.writeFileSync(leftoversFile(checkout), leftovers.join("\0"))
    })
    return []
  })
