import * as fs from "node:fs"
import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "../config/settings.ts"
import { trying } from "../domain/errors.ts"
import { learn } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { badConfig, Partial } from "../domain/failure.ts"
import { History } from "../domain/history.ts"
import { services } from "../domain/services.ts"
import { listFolder, makePrivateFolder, realPath } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { makeOwner } from "../host/owner.ts"
import { isFolder } from "../host/stats.ts"
import { SessionOptions } from "./options.ts"
import type { StartEntry } from "./record/format.ts"
import { newSessionId, sessionFolder } from "./record/layout.ts"
import type { SessionRecord } from "./record/write.ts"
import { createRecord } from "./record/write.ts"

/** A session as the store knows it. It is this process's alone until the scope closes. */
export interface StoredSession {
  readonly id: string
  readonly owner: string
  /** The folder that it was started for. */
  readonly folder: string
  readonly usesWorktree: boolean
  readonly history: History
  /** Whether it goes on with a task that a rate limit cut short. */
  readonly isRequeued: boolean
  /** The policy rules that stopped calls before that, which count against this run too. */
  readonly earlierDenials: ReadonlyArray<string>
  /** Holds the records, and long outputs. */
  readonly recordFolder: string
  readonly newOutputFile: () => string
  /** Begins the record of its next turn. */
  readonly beginRecord: (
    start: Pick<StartEntry, "title" | "source" | "model" | "provider">,
  ) => Effect.Effect<SessionRecord, Failure>
}

export const StoredSession = Context.GenericTag<StoredSession>("StoredSession")

export interface Past
  extends Pick<StoredSession, "id" | "folder" | "usesWorktree" | "history" | "isRequeued" | "earlierDenials"> {
  readonly runs: number
}

export const storageFailure = (why: string): Partial => {
  const hint = /\b(EACCES|EROFS|EPERM)\b/.test(why)
    ? " Set HERMES_HOME (or HOME) to a folder that this user can write."
    : ""
  return new Partial({ reason: "storage", message: `Can't write the session record: ${why}.${hint}` })
}

export const newPast = (id: string, folder: string): Past => ({
  id,
  folder,
  runs: 0,
  usesWorktree: false,
  history: new History(),
  isRequeued: false,
  earlierDenials: [],
})

export const storedSessionOf = (home: Home, owner: string, { runs, ...past }: Past): StoredSession => {
  const recordFolder = sessionFolder(home, past.id)
  let [run, outputs] = [runs, 0]
  return {
    ...past,
    owner,
    recordFolder,
    newOutputFile: () => join(recordFolder, `${run}-output-${++outputs}.txt`),
    beginRecord: (start) =>
      trying(storageFailure, () =>
        createRecord(
          home,
          { id: past.id, run: ++run },
          { ...start, owner, folder: past.folder, worktree: past.usesWorktree },
        ),
      ),
  }
}

/** The session that was asked for, the one that a requeued card had to leave, or a new one. */
export const openStoredSession = Effect.gen(function* () {
  const [options, { home, host, config }] = yield* services(SessionOptions, Settings)
  const folder = options.folder ?? realPath(host.cwd)
  if (!isFolder(folder)) return yield* badConfig(`There is no folder ${folder}.`)
  const owner = yield* Effect.mapError(makeOwner(home), ({ message }) => storageFailure(message))
  const resumed =
    (options.resume ?? options.requeued) === undefined
      ? undefined
      : yield* (yield* Effect.promise(() => import("./resume.ts"))).resume(options, home, owner, folder)
  const past = resumed ?? newPast(newSessionId(), folder)
  yield* learn({ sessionId: past.id, cwd: past.folder })
  const session = storedSessionOf(home, owner, {
    ...past,
    usesWorktree: past.usesWorktree || config.worktree === true,
  })
  // A sandbox can show only a folder that is there. One that is still empty in the end was never a session.
  yield* Effect.acquireRelease(
    trying(storageFailure, () => makePrivateFolder(session.recordFolder)),
    (path) => Effect.sync(() => listFolder(path).length === 0 && fs.rmSync(path, { recursive: true, force: true })),
  )
  return session
})
