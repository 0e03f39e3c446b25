import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { Settings } from "../../config/settings.ts"
import type { Refused, SystemError } from "../../domain/errors.ts"
import { refusal, systemError, trying } from "../../domain/errors.ts"
import { ifPresent } from "../../host/files.ts"
import { isAlive, makeOwner } from "../../host/owner.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import { captureRules } from "./archive.ts"
import type { Present } from "./changes.ts"
import { outcomeOf } from "./changes.ts"
import type { Journal, JournalStep, NetChange, StepEnd } from "./journal.ts"
import { journalIds, journalPath, netChanges, readJournal } from "./journal.ts"
import { openSnapshotter } from "./snapshot.ts"
import { archiveFolder, directStats, firstVersionObjects, storeFolder } from "./store.ts"

export interface PlannedChange extends NetChange {
  /** What the file holds came from a place that isn't captured, so a restore can't put it back there. */
  readonly isMovedIn: boolean
}

/** What restoring a checkpoint would undo. */
export interface Plan {
  readonly id: string
  readonly journal: string
  readonly root: string
  readonly isRunning: boolean
  readonly changes: ReadonlyArray<PlannedChange>
  /** What was there at the start, is gone, and was never captured. */
  readonly lost: ReadonlyArray<string>
}

/** A step that was killed never said what it changed, so all that differs from what it holds may be its work. */
const outcomeSince = (settings: Settings, id: string, { root, owner, holds }: JournalStep): GitEffect<StepEnd> =>
  Effect.gen(function* () {
    const store = storeFolder(settings.home)
    let present: Present | undefined
    if (holds.some(({ snapshot }) => snapshot)) {
      const others = [join(archiveFolder(store, id, owner), "objects"), firstVersionObjects(store)]
      const folder = archiveFolder(store, id, yield* makeOwner(settings.home))
      yield* Effect.addFinalizer(() => Effect.sync(() => fs.rmSync(folder, { recursive: true, force: true })))
      const { archive, look } = yield* openSnapshotter(store, folder, captureRules(settings, root), others)
      present = { archive, ...(yield* look()) }
    }
    const { changes, lost } = yield* outcomeOf(store, id, holds, present)
    return { changes, lost, doubtful: changes.map(({ path }) => path) }
  }).pipe(Effect.scoped)

/** A command's snapshots also see what another run in the same folder does meanwhile, which that run's journal shows. */
const claimedByOthers = (store: string, { id, steps }: Journal): Array<string> => {
  const commands = steps.filter(({ holds }) => holds.some(({ snapshot }) => snapshot))
  const isRecent = (other: string): boolean =>
    (ifPresent(() => fs.statSync(journalPath(store, other)).mtimeMs) ?? 0) >= (commands[0]?.at ?? Infinity) - 1000
  const others = journalIds(store).flatMap((other) =>
    other !== id && isRecent(other) ? readJournal(store, other).steps : [],
  )
  return commands.flatMap(({ at, until = at, changes = [] }) => {
    const meanwhile = others.filter((step) => step.at < until && (step.until ?? 0) > at)
    const theirs = new Set(meanwhile.flatMap((step) => step.changes ?? []).map(({ path }) => path))
    return changes.flatMap(({ path }) => (theirs.has(path) ? path : []))
  })
}

/** `id` is a session's (all its steps) or `SESSION.N` (step N and those after it). */
export const planUndo = Effect.fnUntraced(function* (
  settings: Settings,
  id: string,
): Effect.fn.Return<Plan, Refused | SystemError, Processes> {
  const store = storeFolder(settings.home)
  const [, journal = "", from = "1"] = id.match(/^(.*?)(?:\.([1-9]\d*))?$/) ?? []
  const all = yield* trying(systemError, () =>
    journalIds(store).includes(journal) ? readJournal(store, journal).steps : [],
  )
  const steps = all.slice(Number(from) - 1)
  const last = steps.at(-1)
  if (!last) return yield* refusal(`There is no checkpoint "${id}". See: hermes checkpoints list`)
  const outcomes = yield* Effect.forEach(steps, (step) =>
    step.changes ? Effect.succeed<StepEnd>({ ...step, changes: step.changes }) : outcomeSince(settings, journal, step),
  )
  return yield* trying(systemError, () => {
    const doubtful = new Set([
      ...outcomes.flatMap((each) => each.doubtful ?? []),
      ...claimedByOthers(store, { id: journal, steps }),
    ])
    const everyChange = outcomes.flatMap(({ changes }) => changes)
    const movedIn = new Set(outcomes.flatMap((each) => each.movedIn ?? []))
    // Known by its content too, since a later step may move it on.
    const foreign = new Set(everyChange.flatMap(({ path, after }) => (after && movedIn.has(path) ? after.hash : [])))
    const changes = netChanges(everyChange).map((change) => ({
      ...change,
      isShared: change.isShared || doubtful.has(change.path),
      isMovedIn: change.after !== null && (movedIn.has(change.path) || foreign.has(change.after.hash)),
    }))
    const atStart = new Set(steps.flatMap(({ holds }) => holds).find(({ snapshot }) => snapshot)?.snapshot?.uncaptured)
    const held = new Set(everyChange.map(({ path }) => path))
    const lost = [...new Set(outcomes.flatMap((each) => each.lost ?? []))].filter(
      (path) => atStart.has(path) && !held.has(path) && !directStats(path),
    )
    return {
      id,
      journal,
      root: last.root,
      isRunning: all.some(({ owner }) => isAlive(settings.home, owner)),
      changes,
      lost,
    }
  })
})
