import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Settings } from "../../config/settings.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { makePrivateFolder } from "../../host/files.ts"
import type { Processes } from "../../host/processes.ts"
import { removeTree } from "../../host/remove-tree.ts"
import type { GitEffect } from "../git.ts"
import { captureRules } from "./archive.ts"
import { outcomeOf } from "./changes.ts"
import type { Hold, Journal, Snapshot, StepEnd, Transition } from "./journal.ts"
import { appendToJournal, isSameState, netChanges, readJournal } from "./journal.ts"
import { makeRoom } from "./room.ts"
import type { Snapshotter } from "./snapshot.ts"
import { openSnapshotter } from "./snapshot.ts"
import { archiveFolder, saveFile, storeFolder } from "./store.ts"

/** Writes a session's journal, one step at a time. */
export interface Steps {
  readonly snapshot: GitEffect<Snapshot>
  readonly holdFile: (path: string) => GitEffect<Hold["file"]>
  readonly begin: (label: string, turn: number | undefined, hold: Hold) => GitEffect<void>
  readonly join: (hold: Hold) => GitEffect<void>
  readonly holdsSnapshot: () => boolean
  /** Begins a step between turns. It is journalled only when it ends, so the idle session's journal is whole. */
  readonly watch: (snapshot: Snapshot) => void
  /** Ends the open step, if there is one. Gives the snapshot that this took, if any. */
  readonly end: GitEffect<Snapshot | undefined>
  readonly newTurn: (at: number) => Effect.Effect<void, never, Processes>
  readonly changedFiles: () => Array<string> | undefined
}

export const BACKGROUND = "background"

/** Between turns a person is the likelier author, except of a file that the background has been writing all along. */
const inDoubt = (outcome: StepEnd, { steps }: Journal): StepEnd => {
  const latest = new Map(
    steps.flatMap(({ label, changes = [] }) => changes.map(({ path, after }) => [path, { label, after }] as const)),
  )
  // A restore from inside the session has journalled its own changes.
  const changes = outcome.changes.filter(
    ({ path, after }) => !latest.has(path) || !isSameState(latest.get(path)?.after ?? null, after),
  )
  return {
    ...outcome,
    changes,
    doubtful: changes.flatMap(({ path }) => (latest.get(path)?.label === BACKGROUND ? [] : path)),
  }
}

export const openSteps = Effect.fnUntraced(function* (
  settings: Settings,
  id: string,
  owner: string,
  root: string,
): Effect.fn.Return<Steps, SystemError, Processes | Scope.Scope> {
  const store = storeFolder(settings.home)
  const rules = captureRules(settings, root)
  const folder = archiveFolder(store, id, owner)
  let snapshotter: Snapshotter | undefined
  let open: { readonly holds: Array<Hold>; readonly isWatched: boolean } | undefined
  let [since, unended, hasWritten] = [Date.now(), 0, false]
  let turn: { readonly changes: Array<Transition>; readonly unendedBefore: number } = { changes: [], unendedBefore: 0 }

  const room = makeRoom(settings.home, id, owner, rules.maxTotalBytes)
  const evictOthers = Effect.suspend(() => (hasWritten ? room.make : Effect.void))
  // The folder is this run's claim on its checkpoints. A step that never ended can't be undone without what is in it.
  const giveUpFolder = Effect.gen(function* () {
    if (snapshotter && unended > 0) return
    yield* snapshotter?.close ?? removeTree(folder)
    // Fails, as it should, if the session has stored anything.
    yield* trying(systemError, () => fs.rmdirSync(dirname(folder)))
  })
  yield* Effect.acquireRelease(
    trying(systemError, () => makePrivateFolder(folder)),
    () => Effect.zipRight(Effect.ignore(giveUpFolder), evictOthers),
  )

  const scope = yield* Effect.scope
  const opened = (yield* Effect.makeSemaphore(1)).withPermits(1)(
    Effect.gen(function* () {
      snapshotter ??= yield* openSnapshotter(store, folder, rules)
      return snapshotter
    }),
  )

  const look = Effect.fnUntraced(function* (from?: number) {
    const { archive, look } = yield* opened
    return { archive, ...(yield* look(from)) }
  })

  const begin: Steps["begin"] = (label, turn, hold) =>
    trying(systemError, () => {
      appendToJournal(store, id, { type: "begin", version: 2, at: Date.now(), turn, owner, root, label, ...hold })
      open = { holds: [hold], isWatched: false }
      hasWritten = true
      unended++
    })

  const end = Effect.gen(function* () {
    if (!open) return undefined
    const { holds, isWatched } = open
    open = undefined
    const present = holds.some(({ snapshot }) => snapshot) ? yield* look(since) : undefined
    const found = yield* outcomeOf(store, id, holds, present)
    if (isWatched && found.changes.length === 0) return present?.snapshot
    const outcome = isWatched ? yield* trying(systemError, () => inDoubt(found, readJournal(store, id))) : found
    if (isWatched) yield* begin("between turns", undefined, {})
    open = undefined
    yield* trying(systemError, () => appendToJournal(store, id, { type: "end", until: Date.now(), ...outcome }))
    unended--
    for (const change of outcome.changes) turn.changes.push(change)
    yield* room.afterStep(outcome.changes, unended === 0 ? present?.archive : undefined)
    return present?.snapshot
  })

  return {
    snapshot: Effect.map(Effect.suspend(look), ({ snapshot }) => snapshot),
    holdFile: (path) => trying(systemError, () => ({ path, before: saveFile(store, id, path) })),
    begin,
    join: (hold) =>
      trying(systemError, () => {
        appendToJournal(store, id, { type: "join", ...hold })
        open?.holds.push(hold)
      }),
    holdsSnapshot: () => open?.holds.some(({ snapshot }) => snapshot) ?? false,
    watch: (snapshot) => {
      open = { holds: [{ snapshot }], isWatched: true }
    },
    end,
    newTurn: Effect.fnUntraced(function* (at) {
      since = at
      turn = { changes: [], unendedBefore: unended - (open && !open.isWatched ? 1 : 0) }
      yield* evictOthers
      // In a big repository this is most of the first snapshot, and the model has yet to answer.
      if (!snapshotter) yield* Effect.forkIn(Effect.interruptible(Effect.ignore(opened)), scope)
    }),
    changedFiles: () => (unended === turn.unendedBefore ? netChanges(turn.changes).map(({ path }) => path) : undefined),
  }
})
