import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Settings } from "../../config/settings.ts"
import { type Cancellation, withGrace } from "../../domain/cancellation.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { MIB } from "../../domain/limits.ts"
import { findGitRoot, realPath } from "../../host/files.ts"
import { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import { evict } from "./evict.ts"
import { appendToJournal, type Begin, type Change, isSameState, netChanges } from "./journal.ts"
import { changesBetween, makeSnapshotter, type Snapshot, type SnapshotRules } from "./snapshot.ts"
import { openStore, saveFile } from "./store.ts"

export interface Checkpoints {
  /**
   * Snapshots before `step` and notes what it changed. If the snapshot fails, the step is not run.
   * `file` is the one file that the step can change, if that is known.
   */
  readonly around: <A, E, R>(
    label: string,
    file: string | undefined,
    step: Effect.Effect<A, E, R>,
  ) => Effect.Effect<A, E | SystemError, R | Processes | Cancellation>
  /** Absolute paths, once the scope has closed; `undefined` if what some step changed could not be found out. */
  readonly changedFiles: () => Array<string> | undefined
}

/** After a signal, a slow snapshot is given up: the journal already has what an undo needs. */
const GRACE_MS = 1000

export const snapshotRules = ({ config: { checkpoints }, home }: Settings, root: string): SnapshotRules => ({
  root,
  home: realPath(home.root),
  maxFileBytes: (checkpoints?.max_file_size_mb ?? 10) * MIB || Infinity,
  maxTotalBytes: (checkpoints?.max_total_size_mb ?? 500) * MIB || Infinity,
})

export const openCheckpoints = Effect.fnUntraced(function* (
  settings: Settings,
  sessionId: string,
  owner: string,
  cwd: string,
): Effect.fn.Return<Checkpoints, SystemError, Processes | Cancellation | Scope.Scope> {
  const processes = yield* Processes
  const rules = snapshotRules(settings, findGitRoot(cwd) ?? cwd)
  const store = yield* openStore(settings)
  const changes: Array<Change> = []
  let [begun, ended] = [0, 0]
  yield* Effect.addFinalizer(() =>
    begun > 0 ? Effect.ignore(withGrace(evict(store, owner, rules.maxTotalBytes), 0)) : Effect.void,
  )
  const takeSnapshot = yield* makeSnapshotter(store, rules)
  /** The last snapshot, if a background process was alive at the time. */
  let unattended: Snapshot | undefined

  const begin = (label: string, held: Pick<Begin, "snapshot" | "file">): GitEffect<void> =>
    trying(systemError, () => {
      begun++
      const { root } = rules
      appendToJournal(store.folder, sessionId, {
        type: "begin",
        version: 1,
        at: Date.now(),
        owner,
        root,
        label,
        ...held,
      })
    })

  const end = (found: ReadonlyArray<Change>): GitEffect<void> =>
    trying(systemError, () => {
      for (const change of found) changes.push(change)
      appendToJournal(store.folder, sessionId, { type: "end", changes: found })
      ended++
    })

  /** What changes between steps is someone else's work, unless the run has a process in the background. */
  const catchUp = Effect.gen(function* () {
    const now = yield* takeSnapshot
    const known = new Map(changes.map(({ path, after }) => [path, after]))
    const found = unattended ? yield* changesBetween(store, rules.root, unattended, now) : []
    const news = found.filter(({ path, after }) => !known.has(path) || !isSameState(known.get(path) ?? null, after))
    if (news.length > 0) yield* Effect.zipRight(begin("background", {}), end(news))
    unattended = undefined
    return now
  })

  const beginCommand = Effect.fnUntraced(function* (label: string) {
    const snapshot = yield* catchUp
    yield* begin(label, { snapshot })
    return Effect.gen(function* () {
      const after = yield* takeSnapshot
      unattended = processes.hasStragglers() ? after : undefined
      yield* end(yield* changesBetween(store, rules.root, snapshot, after))
    })
  })

  const beginEdit = Effect.fnUntraced(function* (label: string, path: string) {
    const before = yield* saveFile(store, path)
    yield* begin(label, { file: { path, before } })
    return Effect.flatMap(saveFile(store, path), (after) =>
      end(isSameState(before, after) ? [] : [{ path, before, after }]),
    )
  })

  yield* Effect.addFinalizer(() =>
    unattended ? Effect.ignore(withGrace(Effect.zipRight(processes.terminateAll, catchUp), GRACE_MS)) : Effect.void,
  )

  return {
    around: (label, file, step) =>
      Effect.flatMap(file === undefined ? beginCommand(label) : beginEdit(label, realPath(file)), (finish) =>
        Effect.ensuring(step, Effect.ignore(withGrace(finish, GRACE_MS))),
      ),
    changedFiles: () => (begun === ended ? netChanges(changes).map(({ path }) => path) : undefined),
  }
})
