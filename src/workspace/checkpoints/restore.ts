import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import type { Settings } from "../../config/settings.ts"
import type { SystemError } from "../../domain/errors.ts"
import { Refused, systemError, trying } from "../../domain/errors.ts"
import { ifPresent, isWithin, listFolder, writeAtomically } from "../../host/files.ts"
import { isAlive } from "../../host/owner.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import {
  appendToJournal,
  type Change,
  type FileState,
  isSameState,
  journalIds,
  type NetChange,
  netChanges,
  readJournal,
  type Step,
} from "./journal.ts"
import { snapshotRules } from "./recorder.ts"
import { changesBetween, makeSnapshotter } from "./snapshot.ts"
import { EXECUTABLE, loadContents, modeAt, type Store, SYMLINK, saveFile } from "./store.ts"

/** What restoring a checkpoint would undo. */
export interface Undo {
  readonly id: string
  readonly root: string
  readonly isRunning: boolean
  readonly changes: ReadonlyArray<NetChange>
}

const stateNow = (path: string): FileState => {
  const mode = modeAt(path)
  if (mode === undefined) return null
  const content = mode === SYMLINK ? fs.readlinkSync(path, "buffer") : fs.readFileSync(path)
  return { mode, hash: createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex") }
}

/** A step that was killed never said what it changed, so all that differs from its snapshot may be its work. */
const changesSince = (store: Store, settings: Settings, { root, file, snapshot }: Step): GitEffect<Array<Change>> =>
  Effect.gen(function* () {
    if (file) return [{ ...file, after: yield* saveFile(store, file.path) }]
    if (!snapshot) return []
    const now = yield* Effect.scoped(Effect.flatten(makeSnapshotter(store, snapshotRules(settings, root))))
    return yield* changesBetween(store, root, snapshot, now)
  })

/** `id` is a session's (all its steps) or `SESSION.N` (step N and those after it). */
export const planUndo = Effect.fnUntraced(function* (
  store: Store,
  settings: Settings,
  id: string,
): Effect.fn.Return<Undo, Refused | SystemError, Processes> {
  const [, journal = "", from = "1"] = id.match(/^(.*?)(?:\.([1-9]\d*))?$/) ?? []
  const all = yield* trying(systemError, () =>
    journalIds(store.folder).includes(journal) ? readJournal(store.folder, journal).steps : [],
  )
  const steps = all.slice(Number(from) - 1)
  const last = steps.at(-1)
  if (!last) return yield* new Refused({ message: `There is no checkpoint "${id}". See: hermes checkpoints list` })
  const doubtful = new Set<string>()
  let changes: Array<Change> = []
  for (const step of steps) {
    const found = step.changes ?? (yield* changesSince(store, settings, step))
    for (const { path, before, after } of step.changes ? [] : found) if (!isSameState(before, after)) doubtful.add(path)
    changes = changes.concat(found)
  }
  const net = netChanges(changes).map((change) => ({
    ...change,
    isShared: change.isShared || doubtful.has(change.path),
  }))
  return { id, root: last.root, isRunning: isAlive(store.home, last.owner), changes: net }
})

const remove = (path: string, root: string, cwd: string): void => {
  ifPresent(() => fs.unlinkSync(path))
  for (let folder = dirname(path); folder !== root && isWithin(root, folder); folder = dirname(folder)) {
    if (folder === cwd || listFolder(folder).length > 0) break
    ifPresent(() => fs.rmdirSync(folder))
  }
}

const put = (path: string, mode: string, content: Buffer): void => {
  if (ifPresent(() => fs.lstatSync(path))?.isDirectory()) fs.rmdirSync(path)
  if (mode === SYMLINK || modeAt(path) === SYMLINK) fs.rmSync(path, { force: true })
  fs.mkdirSync(dirname(path), { recursive: true })
  if (mode === SYMLINK) fs.symlinkSync(content, path)
  else writeAtomically(path, content)
  if (modeAt(path) === mode) return
  const bits = fs.statSync(path).mode
  fs.chmodSync(path, mode === EXECUTABLE ? bits | ((bits & 0o444) >> 2) : bits & ~0o111)
}

/** Gives the paths that it changed. What they held is kept first, as the checkpoint `undoId`. */
export const restore = Effect.fnUntraced(function* (
  store: Store,
  undo: Undo,
  options: { readonly force: boolean; readonly undoId: string; readonly cwd: string },
): Effect.fn.Return<Array<string>, Refused | SystemError, Processes> {
  if (undo.isRunning) return yield* new Refused({ message: `The run ${undo.id} is still going.` })
  const current = yield* trying(systemError, () =>
    undo.changes.map((change) => ({ ...change, now: stateNow(change.path) })),
  )
  const todo = current.filter(({ now, before }) => !isSameState(now, before))
  const conflicts = todo.filter(({ now, after, isShared }) => isShared || !isSameState(now, after))
  if (conflicts.length > 0 && !options.force) {
    const paths = conflicts.map(({ path }) => `  ${path}`).join("\n")
    return yield* new Refused({
      message: `Nothing was restored. These files hold changes that the run is not known to have made:\n${paths}\nAdd --force to overwrite them.`,
    })
  }
  if (todo.length === 0) return []
  yield* Effect.forEach(conflicts, ({ path }) => saveFile(store, path), { discard: true })
  const contentOf = yield* loadContents(
    store,
    todo.map(({ before }) => before),
  )
  yield* trying(systemError, () => {
    const label = `restore of ${undo.id}`
    appendToJournal(store.folder, options.undoId, {
      type: "begin",
      version: 1,
      at: Date.now(),
      owner: "",
      root: undo.root,
      label,
    })
    appendToJournal(store.folder, options.undoId, {
      type: "end",
      changes: todo.map(({ path, now, before }) => ({ path, before: now, after: before })),
    })
    for (const { path, before } of todo) if (!before) remove(path, undo.root, options.cwd)
    for (const { path, before } of todo) if (before) put(path, before.mode, contentOf(before))
  })
  return todo.map(({ path }) => path)
})
