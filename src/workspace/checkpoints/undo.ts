import * as Effect from "effect/Effect"
import type { Settings } from "../../config/settings.ts"
import type { Refused, SystemError } from "../../domain/errors.ts"
import { refusal, trying } from "../../domain/errors.ts"
import { plural } from "../../domain/text.ts"
import type { Home } from "../../host/home.ts"
import type { Processes } from "../../host/processes.ts"
import { appendToJournal, isSameState, netChanges, readJournal } from "./journal.ts"
import type { Plan } from "./plan.ts"
import { planUndo } from "./plan.ts"
import { applyChanges, findObstacles } from "./restore.ts"
import { loadContent, saveContent, saveFile, stateAt, storeFolder } from "./store.ts"

export interface UndoOptions {
  readonly force: boolean
  /** The checkpoint under which what the files hold now is kept. */
  readonly undoId: string
  /** The session itself asks, between its turns. */
  readonly isFromSession?: boolean | undefined
}

export interface Undone {
  readonly paths: ReadonlyArray<string>
  /** What the run removed and no checkpoint holds. */
  readonly lost: ReadonlyArray<string>
}

const listing = (heading: string, paths: ReadonlyArray<string>): Array<string> =>
  paths.length > 0 ? [heading, ...paths.map((path) => `  ${path}`)] : []

const refuseIfAny = (lines: ReadonlyArray<string>, wayOut: string): void => {
  if (lines.length > 0) throw new Error(`Nothing was restored. ${[...lines, wayOut].join("\n")}`)
}

const carryOut = ({ home, host }: Settings, plan: Plan, { force, undoId, isFromSession }: UndoOptions): Undone => {
  if (plan.isRunning && !isFromSession) throw new Error(`The run ${plan.id} is still going.`)
  const store = storeFolder(home)
  const todo = plan.changes
    .map((change) => ({ ...change, now: stateAt(change.path) }))
    .filter(({ now, before }) => !isSameState(now, before))
  const pathsWhere = (test: (change: (typeof todo)[number]) => boolean): Array<string> =>
    todo.filter(test).map(({ path }) => path)
  const changes = todo.map(({ path, now, before }) => ({ path, before: now, after: before }))

  refuseIfAny(listing("These are in the way, or can't be written:", findObstacles(changes)), "Move or mend them first.")
  const doubts = [
    ...listing(
      "These files hold changes that the run is not known to have made:",
      pathsWhere(({ now, after, isShared }) => isShared || !isSameState(now, after)),
    ),
    ...listing(
      "These files came from a place that no checkpoint covers, and may be the only copy:",
      pathsWhere(({ isMovedIn }) => isMovedIn),
    ),
    ...listing(
      "No checkpoint holds these, which are gone. A new file that a restore deletes may be their only copy:",
      todo.some(({ before }) => !before) ? plan.lost : [],
    ),
  ]
  refuseIfAny(force ? [] : doubts, "Add --force to restore all the same. That can be undone too.")

  // The session's own journal must know too, or its next step would look like someone else's change.
  for (const id of changes.length === 0 ? [] : isFromSession ? [undoId, plan.journal] : [undoId]) {
    for (const { path, after } of changes) {
      saveFile(store, id, path)
      if (after) saveContent(store, id, loadContent(store, plan.journal, after))
    }
    const label = `restore of ${plan.id}`
    appendToJournal(store, id, { type: "begin", version: 2, at: Date.now(), owner: "", root: plan.root, label })
    appendToJournal(store, id, { type: "end", changes })
  }
  applyChanges(changes, (state) => loadContent(store, undoId, state), plan.root, host.cwd)
  return { paths: changes.map(({ path }) => path), lost: plan.lost }
}

/** Restores the checkpoint `id` whole, or refuses and changes nothing. */
export const undo = (
  settings: Settings,
  id: string,
  options: UndoOptions,
): Effect.Effect<Undone, Refused | SystemError, Processes> =>
  Effect.flatMap(planUndo(settings, id), (plan) => trying(refusal, () => carryOut(settings, plan, options)))

export const describeUndo = ({ paths, lost }: Undone, undoId: string): Array<string> => [
  ...paths,
  ...listing("Not restored, because no checkpoint holds them:", lost),
  paths.length > 0
    ? `Restored ${plural(paths.length, "file")}. To undo this: hermes checkpoints restore ${undoId}`
    : "There is nothing to restore.",
]

/** The checkpoint at the start of the session's latest turn whose changes still stand. */
export const lastTurnCheckpoint = (home: Home, sessionId: string): string | undefined => {
  const { steps } = readJournal(storeFolder(home), sessionId)
  const stands = (from: number): boolean => {
    const since = steps.slice(from)
    const own = since.filter(({ turn }) => turn === since[0]?.turn)
    const changed = new Set(own.flatMap(({ changes = [] }) => changes.map(({ path }) => path)))
    return (
      own.some(({ changes }) => !changes) ||
      netChanges(since.flatMap(({ changes = [] }) => changes)).some(({ path }) => changed.has(path))
    )
  }
  const start = steps.findLastIndex(({ turn }, at) => turn !== undefined && turn !== steps[at - 1]?.turn && stands(at))
  return start === -1 ? undefined : `${sessionId}.${start + 1}`
}
