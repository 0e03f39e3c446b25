import { join, relative } from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type Cancellation, withGrace } from "../../domain/cancellation.ts"
import type { SystemError } from "../../domain/errors.ts"
import { isWithin } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import { type GitEffect, withoutGitLocation } from "../git.ts"
import { holdsTestSettings } from "../test-files.ts"
import { isOwnOutput } from "./own-output.ts"
import { type Change, type State, type TurnRecord, takeRecord } from "./record.ts"
import { openShadow, type Shadow, statusOf } from "./shadow.ts"
import { GONE, signatureAt } from "./signature.ts"
import { openStart, type StartRequest } from "./start.ts"
import type { CheckBefore } from "./stored-start.ts"
import { type Look, survey } from "./survey.ts"

/** Paths are from the root. */
export interface Scene {
  readonly root: string
  readonly isRepository: boolean
  /** What the result and the model call a file. */
  readonly nameOf: (path: string) => string
  readonly isTest: (path: string) => boolean
  /** What each glob of `--protect` takes in. */
  readonly protections: ReadonlyMap<string, (path: string) => boolean>
}

export interface ChangesRequest extends Scene, Pick<StartRequest, "startFolder" | "base"> {
  readonly env: Env
  /** A private folder for the shadows. */
  readonly scratch: string
  /** What we write ourselves, which may lie in the root: the store, a recording. */
  readonly ours: ReadonlyArray<string>
}

/** The present turn, or the start of the session or the card. */
export type Since = "turn" | "start"

/** What a session has changed. Nothing is looked at until it is asked for, and calls take turns. */
export interface Changes extends Scene {
  readonly isProtected: (path: string) => boolean
  /** The branch and the uncommitted work, for about the cost of `git status`. */
  readonly look: GitEffect<Look>
  /** To be run before anything that may write. The first time in a turn it takes the record. */
  readonly record: GitEffect<TurnRecord>
  readonly isRecorded: () => boolean
  /** The run's work: what has changed, less what a check alone wrote. */
  readonly work: (since: Since) => GitEffect<ReadonlyArray<Change>>
  /** Runs a check, and notes the untracked files that it alone writes. */
  readonly checking: <A, E, R>(check: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R | Processes | Cancellation>

  /** How a check ended on the starting state. Known once there is a record. */
  readonly checkBefore: (command: string) => CheckBefore | undefined
  readonly noteCheckBefore: (check: CheckBefore) => Effect.Effect<void, SystemError>
  readonly endTurn: () => void
}

/** A look this young can stand for the record's own. A model takes longer to reply, and someone may save meanwhile. */
const FRESH_MS = 500
/** After a signal, changes that take longer than this to find go unreported. */
export const GRACE_MS = 1000

export const makeChanges = (request: ChangesRequest): Changes => {
  const { root, isRepository, nameOf, isTest, protections, scratch } = request
  const isProtected = (path: string): boolean => [...protections.values()].some((matches) => matches(path))
  const isGuarded = (path: string): boolean => isTest(path) || holdsTestSettings(path) || isProtected(path)
  const env = withoutGitLocation(request.env)
  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const start = openStart({ ...request, isGuarded })
  const folders = new Map<string, string>()
  const ours = request.ours.flatMap((path) => (isWithin(root, path) && path !== root ? relative(root, path) : []))
  const rules = { isGuarded, isLeftOut: (path: string) => ours.some((own) => isWithin(own, path)) }
  let recent: { readonly look: Look; readonly at: number } | undefined
  let taken: Effect.Effect<TurnRecord, SystemError> | undefined

  const lookThrough = (prefix: string, shadow: Shadow): GitEffect<Look> =>
    Effect.map(statusOf(shadow), (all) => ({
      prefix,
      shadow,
      dirty: all.filter(({ name }) => !rules.isLeftOut(prefix + name)),
    }))

  const lookAt = Effect.fnUntraced(function* (prefix: string) {
    const folder = folders.get(prefix) ?? join(scratch, String(folders.size))
    folders.set(prefix, folder)
    return yield* lookThrough(
      prefix,
      yield* openShadow(join(root, prefix, "."), folder, env, isRepository || prefix !== ""),
    )
  })

  const look = Effect.gen(function* () {
    if (recent && (taken || (yield* Clock.currentTimeMillis) - recent.at < FRESH_MS)) return recent.look
    // The shadow's index has been refreshed by now, which after a copy or a restored cache means reading every file.
    const shadow = recent?.look.shadow
    const fresh = yield* shadow?.isLevel() ? lookThrough("", shadow) : lookAt("")
    recent = { look: fresh, at: yield* Clock.currentTimeMillis }
    return fresh
  })

  // A failure is kept too: a later record would take the run's own changes for the start.
  const take = Effect.gen(function* () {
    taken ??= yield* look.pipe(
      Effect.flatMap((outermost) => survey(outermost, lookAt)),
      Effect.flatMap((looks) => takeRecord(looks, rules)),
      Effect.tap(start.settle),
      Effect.onInterrupt(() => Effect.sync(endTurn)),
      Effect.either,
    )
    return yield* taken
  })

  const endTurn = (): void => {
    recent = undefined
    taken = undefined
  }

  const isByproduct = (path: string): boolean =>
    start.byproducts.has(path) && start.byproducts.get(path) === signatureAt(join(root, path))

  const workBetween = (record: TurnRecord, before: State, after: State): GitEffect<Array<Change>> =>
    Effect.map(record.between(before, after), (all) =>
      all.filter(({ path, isTracked }) => !isByproduct(path) && !isOwnOutput(join(root, path), isTracked)),
    )

  const work = Effect.fnUntraced(function* (since: Since) {
    const record = yield* take
    return yield* workBetween(record, since === "turn" ? record.began : yield* start.stateIn(record), yield* record.now)
  })

  /** Gives the effect that notes what has been written since. */
  const watch = Effect.gen(function* () {
    const record = yield* take
    const before = yield* record.now
    const own = new Set((yield* workBetween(record, yield* start.stateIn(record), before)).map(({ path }) => path))
    const intact = [...start.byproducts.keys()].filter(isByproduct)
    return Effect.gen(function* () {
      const changed = yield* record.between(before, yield* record.now)
      const written = changed.flatMap(({ path, isTracked }) => (isTracked || own.has(path) ? [] : path))
      // One that is written again with the same content is no change, but has a new signature.
      for (const path of [...intact, ...written]) {
        const signature = signatureAt(join(root, path))
        if (signature !== GONE) start.byproducts.set(path, signature)
      }
      yield* start.save
    })
  })

  return {
    root,
    isRepository,
    nameOf,
    isTest,
    protections,
    isProtected,
    look: inTurn(look),
    record: Effect.suspend(() => taken ?? inTurn(take)),
    isRecorded: () => taken !== undefined,
    work: (since) => inTurn(work(since)),
    checking: (check) =>
      Effect.flatMap(
        Effect.orElseSucceed(inTurn(watch), () => Effect.void),
        (note) => Effect.ensuring(check, Effect.ignore(withGrace(inTurn(note), GRACE_MS))),
      ),

    checkBefore: (command) => start.checks.get(command),
    noteCheckBefore: (check) =>
      Effect.zipRight(
        Effect.sync(() => start.checks.set(check.command, check)),
        start.save,
      ),
    endTurn,
  }
}
