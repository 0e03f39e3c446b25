import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { InitFailed } from "../domain/failure.ts"
import { History } from "../domain/history.ts"
import { readTextFile } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { storePath } from "../host/home.ts"
import { exclusively } from "../host/lock.ts"
import { isAlive } from "../host/owner.ts"
import type { SessionOptions } from "./options.ts"
import type { Entry } from "./record/format.ts"
import { sessionFolder } from "./record/layout.ts"
import { findSession, latestSessionIn, readEntries, summarize } from "./record/read.ts"
import type { Past } from "./stored-session.ts"

const sessionFailure = (message: string): InitFailed => new InitFailed({ reason: "session", message })

/** The history as the model last saw it. */
export const historyOf = (entries: ReadonlyArray<Entry>): History => {
  const history = new History()
  for (const entry of entries)
    if (entry.type === "message" || entry.type === "compaction") history.add(entry)
    else if (entry.type !== "delegated")
      history.closeCalls(entry.type === "end" && entry.reason !== "storage" ? "ended" : "killed")
  history.closeCalls("killed")
  return history
}

/** Until a resumed session's first turn begins, this file is all that says who has it. */
const claimPath = (home: Home, id: string): string => join(sessionFolder(home, id), "owner")

/** Throws a sentence if the session that was asked for can't be resumed. */
export const findPast = (options: SessionOptions, home: Home, here: string): Past | undefined => {
  const { resume: asked, requeued = "" } = options
  const isRequeued = asked === undefined
  const found = isRequeued
    ? summarize(home, requeued)
    : asked === "latest"
      ? latestSessionIn(home, here)
      : findSession(home, asked)
  if (!found || (isRequeued && found.last?.folder !== here)) return undefined
  if (found.isRunning || isAlive(home, readTextFile(claimPath(home, found.id)) ?? "")) {
    if (isRequeued) return undefined
    throw new Error(`The session ${found.id} is still running.`)
  }
  const folder = options.folder ?? found.last?.folder ?? here
  if (!fs.existsSync(folder)) throw new Error(`The session's folder, ${folder}, is gone. Name another with --in.`)
  const entries = readEntries(home, found.id)
  return {
    id: found.id,
    runs: found.runs,
    folder,
    usesWorktree: found.last?.worktree === true && folder === found.last.folder,
    history: historyOf(entries),
    isRequeued,
    earlierDenials: isRequeued ? entries.flatMap((entry) => ("denial" in entry ? (entry.denial ?? []) : [])) : [],
  }
}

/** Takes over a stored session, unless someone else has it. */
export const resume = (
  options: SessionOptions,
  home: Home,
  owner: string,
  folder: string,
): Effect.Effect<Past | undefined, InitFailed> =>
  Effect.mapError(
    exclusively(home, storePath(home, "resume-lock"), () => {
      const past = findPast(options, home, folder)
      if (past) fs.writeFileSync(claimPath(home, past.id), owner)
      return past
    }),
    ({ message }) => sessionFailure(message),
  )
