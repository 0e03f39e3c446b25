import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { GitEffect } from "../../workspace/git.ts"
import { splitNul } from "../../workspace/git.ts"
import { type Checkout, commitOf, contains, isMerging, listed } from "./card-git.ts"

/** Work that is to be merged in. */
export interface Incoming {
  readonly commit: string
  /** Such as "the parent card t_1". */
  readonly name: string
}

/** A submodule that stayed at its old commit would be checked, and then committed, as if that were the work. */
const followSubmodules = ({ git, root }: Checkout, before: string): GitEffect<void> =>
  Effect.gen(function* () {
    if (!fs.existsSync(join(root, ".gitmodules"))) return
    const changed = splitNul(yield* git(["diff", "--cached", "--name-only", "--diff-filter=M", "-z", before, "--"]))
    const moved = changed.filter((name) => fs.existsSync(join(root, name, ".git")))
    if (moved.length > 0) yield* git(["submodule", "update", "--init", "--recursive", "--checkout", "--", ...moved])
  })

/** Gives the files that conflict, and then leaves the merge open. */
export const merge = (checkout: Checkout, { commit, name }: Incoming): GitEffect<Array<string>> =>
  Effect.gen(function* () {
    const { git } = checkout
    const before = yield* commitOf(git, "HEAD")
    const flags = ["--quiet", "--ff", "--commit", "--no-squash", "--no-edit", "--no-verify", "--no-autostash"]
    const conflicts = yield* git(["-c", "rerere.enabled=false", "merge", ...flags, "-m", `Merge ${name}`, commit]).pipe(
      Effect.as<Array<string>>([]),
      Effect.catchAll((error) =>
        git(["diff", "--name-only", "--diff-filter=U", "--ignore-submodules=dirty", "-z"]).pipe(
          Effect.map(splitNul),
          Effect.filterOrFail(
            (files) => files.length > 0,
            () => error,
          ),
        ),
      ),
    )
    yield* followSubmodules(checkout, before)
    return conflicts
  })

export const notYetMerged = ({ git }: Checkout, all: ReadonlyArray<Incoming>): GitEffect<Array<Incoming>> =>
  Effect.filter(all, ({ commit }) => contains(git, "HEAD", commit), { negate: true })

/** Merges as much as it can, and gives what the worker must be told of the rest. */
export const mergeAll = (checkout: Checkout, all: ReadonlyArray<Incoming>): GitEffect<Array<string>> =>
  Effect.gen(function* () {
    const notes = isMerging(checkout) ? ["A merge is still open here. Resolve its conflicts, and commit it."] : []
    for (const incoming of yield* notYetMerged(checkout, all)) {
      const yours = `Merge ${incoming.name} yourself, with: git merge ${incoming.commit}`
      const note = Effect.match(merge(checkout, incoming), {
        onFailure: ({ message }) => [`${yours}\nIt could not be done for you: ${message}`],
        onSuccess: (conflicts) =>
          conflicts.length === 0
            ? []
            : [
                `Merging ${incoming.name} left conflicts in: ${listed(conflicts)}. They are yours to resolve first: keep what both sides meant, remove the markers, and git add the files.`,
              ],
      })
      notes.push(...(isMerging(checkout) ? [`Once that merge is committed: ${yours}`] : yield* note))
    }
    return notes
  })
