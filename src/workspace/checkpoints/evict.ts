import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { listFolder } from "../../host/files.ts"
import { isAlive } from "../../host/owner.ts"
import type { GitEffect } from "../git.ts"
import { type Journal, journalPath, readJournals } from "./journal.ts"
import { indexPath } from "./snapshot.ts"
import type { Store } from "./store.ts"

const storedBytes = (store: Store): GitEffect<number> =>
  Effect.map(store.git(["count-objects"]), (text) => 1024 * Number(text.match(/(\d+) kilobytes/)?.[1] ?? 0))

/** A tree that holds every object that these journals name. */
const treeOfAll = (store: Store, journals: ReadonlyArray<Journal>): GitEffect<string> => {
  const steps = journals.flatMap((journal) => journal.steps)
  const states = steps.flatMap(({ file, changes = [] }) => [
    file?.before,
    ...changes.flatMap(({ before, after }) => [before, after]),
  ])
  const entries = new Set([
    ...steps.flatMap(({ snapshot }) => (snapshot ? `040000 tree ${snapshot.tree}\t${snapshot.tree}\n` : [])),
    ...states.flatMap((state) => (state ? `100644 blob ${state.hash}\t${state.hash}\n` : [])),
  ])
  return store.git(["mktree", "--missing"], [...entries].join(""))
}

/** Drops the oldest checkpoints until the store fits. Those of runs that are still going, this one included, stay. */
export const evict = (store: Store, owner: string, maxBytes: number): GitEffect<void> =>
  Effect.gen(function* () {
    while ((yield* storedBytes(store)) > maxBytes) {
      const journals = yield* trying(systemError, () => readJournals(store.folder))
      const live = journals.filter(({ steps }) => isAlive(store.home, steps.at(-1)?.owner ?? ""))
      const ended = journals.filter((journal) => !live.includes(journal))
      // Another run's newest objects are in no journal yet, and look just like garbage.
      if (ended.length === 0 || live.some(({ steps }) => steps.at(-1)?.owner !== owner)) return
      const dropped = ended.slice(0, Math.ceil(ended.length / 3))
      yield* trying(systemError, () => {
        for (const { id } of dropped) fs.rmSync(journalPath(store.folder, id), { force: true })
        const indexes = dirname(indexPath(store, ""))
        for (const name of listFolder(indexes)) fs.rmSync(join(indexes, name), { force: true })
      })
      const kept = journals.filter((journal) => !dropped.includes(journal))
      yield* store.git(["prune", "--expire=now", yield* treeOfAll(store, kept)])
    }
  })
