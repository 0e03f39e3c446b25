import * as Effect from "effect/Effect"
import type { Home } from "../../host/home.ts"
import type { Processes } from "../../host/processes.ts"
import type { Archive } from "./archive.ts"
import { bytesIn, bytesOfVersions, dropMiddleVersions, evict } from "./evict.ts"
import type { Transition } from "./journal.ts"
import { archiveFolder, storeFolder } from "./store.ts"

/** Keeps the store within its cap on behalf of one session. A failure here stops nothing. */
export interface Room {
  /** Drops the oldest checkpoints of other sessions. */
  readonly make: Effect.Effect<void>
  /** After a step. `archive` is given if no step needs any of its snapshots but the latest. */
  readonly afterStep: (
    changes: ReadonlyArray<Transition>,
    archive: Archive | undefined,
  ) => Effect.Effect<void, never, Processes>
}

/** Measuring the store means walking it, so that is done each time that this much of the cap has been written. */
const STRIDE = 0.1

export const makeRoom = (home: Home, id: string, owner: string, maxBytes: number): Room => {
  const store = storeFolder(home)
  // The live snapshot goes when the run ends, so nobody's checkpoints are dropped for it.
  const evictOthers = Effect.try(() => evict(home, id, maxBytes + bytesIn(archiveFolder(store, id, owner))))
  let written = 0
  return {
    make: Effect.ignore(evictOthers),
    afterStep: Effect.fnUntraced(function* (changes, archive) {
      written += yield* Effect.try(() => bytesOfVersions(store, id, changes))
      if (written < maxBytes * STRIDE) return
      written = 0
      // The journal has its own copy of all that the older snapshots hold.
      if (archive) yield* Effect.ignore(archive.git(["prune", "--expire=now"]))
      const excess = yield* evictOthers
      if (excess > 0) yield* Effect.try(() => dropMiddleVersions(store, id, excess))
    }, Effect.ignore),
  }
}
