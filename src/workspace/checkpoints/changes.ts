import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import type { Archive } from "./archive.ts"
import { keepContents } from "./archive.ts"
import type { FileState, Hold, Snapshot, StepEnd, Transition } from "./journal.ts"
import { hashesIn, isSameState } from "./journal.ts"
import type { Scan } from "./snapshot.ts"
import { directStats, saveFile } from "./store.ts"

const stateOf = (mode = "", hash = ""): FileState => (/^0+$/.test(mode) ? null : { mode, hash })

/** Tells whether a snapshot knows what is at a path, even if that is nothing. */
const coverageOf = (root: string, { uncaptured }: Snapshot): ((path: string) => boolean) => {
  const leftOut = new Set([...uncaptured, join(root, ".git")])
  const covers = (path: string): boolean =>
    path === root || (path !== dirname(path) && !leftOut.has(path) && covers(dirname(path)))
  return covers
}

const changesBetween = (archive: Archive, before: Snapshot, after: Snapshot): GitEffect<Array<Transition>> => {
  if (before.tree === after.tree) return Effect.succeed([])
  const { root } = archive.rules
  const wasCovered = coverageOf(root, before)
  return Effect.map(archive.git(["diff-tree", "-r", "-z", "--no-renames", before.tree, after.tree]), (raw) =>
    Array.from(
      raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g),
      ([, oldMode, newMode, oldHash, newHash, name = ""]) => ({
        path: join(root, name),
        before: stateOf(oldMode, oldHash),
        after: stateOf(newMode, newHash),
        // A file that only came into view (a .gitignore changed, say) is not new, and a restore must not delete it.
      }),
    ).filter((change) => change.before !== null || wasCovered(change.path)),
  )
}

/** The root as it is now, for a step that holds a snapshot. */
export interface Present extends Scan {
  readonly archive: Archive
}

/** What a step has changed. Both versions of each file are then stored with the journal `id`. */
export const outcomeOf = Effect.fnUntraced(function* (
  store: string,
  id: string,
  holds: ReadonlyArray<Hold>,
  present: Present | undefined,
): Effect.fn.Return<StepEnd, SystemError, Processes> {
  const firstSnapshot = holds.findIndex(({ snapshot }) => snapshot)
  const past = holds[firstSnapshot]?.snapshot
  const seen = past && present ? yield* changesBetween(present.archive, past, present.snapshot) : []
  if (present) yield* keepContents(present.archive, store, id, hashesIn(seen))
  const coverages =
    past && present ? [past, present.snapshot].map((each) => coverageOf(present.archive.rules.root, each)) : []

  return yield* trying(systemError, () => {
    const byPath = new Map(seen.map((change) => [change.path, change]))
    // Last to first, so that the earliest word on what a file held stands.
    for (const [at, { file }] of [...holds.entries()].toReversed()) {
      if (!file || (past && at > firstSnapshot && coverages.every((covers) => covers(file.path)))) continue
      byPath.set(file.path, { ...file, after: saveFile(store, id, file.path) })
    }
    const remaining = new Set(present?.snapshot.uncaptured)
    return {
      changes: [...byPath.values()].filter(({ before, after }) => !isSameState(before, after)),
      movedIn: present?.movedIn.filter((path) => byPath.has(path)),
      lost: past?.uncaptured.filter((path) => !remaining.has(path) && !directStats(path)),
    }
  })
})
