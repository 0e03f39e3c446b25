import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { errorCode } from "../config/files.ts"
import type { Home } from "../config/home.ts"
import type { Masker } from "../config/mask.ts"
import { type Failure, InitFailed, messageOf } from "../domain/failure.ts"
import { isTask, note } from "../domain/history.ts"
import type { Message, UserMessage } from "../domain/message.ts"
import type { StartEntry } from "../sessions/format.ts"
import { createRecord, type SessionRecord } from "../sessions/record.ts"
import { requeuedSession } from "../sessions/requeue.ts"
import { storageFailure } from "./report.ts"
import type { RunRequest } from "./request.ts"

export interface Session {
  readonly id: string
  /** Which run of the session this is, from 1. */
  readonly run: number
  readonly folder: string
  readonly usesWorktree: boolean
  readonly history: ReadonlyArray<Message>
  readonly opening: UserMessage
  /** The policy rules that stopped calls before a requeue, which count against this run too. */
  readonly earlierDenials: ReadonlyArray<string>
}

const sessionFailure = (error: unknown): InitFailed => new InitFailed({ reason: "session", message: messageOf(error) })
const stillRunning = (id: string): string => `The session ${id} is still running.`

/** The stored part of a session. A requeued card's is used only if it is still free and in the same folder. */
const load = async (
  request: RunRequest,
  home: Home,
  id: string,
  isRequeue: boolean,
): Promise<Omit<Session, "opening"> | undefined> => {
  const [{ findSession, latestSessionIn, readEntries, summarize }, { historyOf }] = await Promise.all([
    import("../sessions/read.ts"),
    import("../sessions/history.ts"),
  ])
  const found = isRequeue
    ? summarize(home, id)
    : id === "latest"
      ? latestSessionIn(home, request.folder)
      : findSession(home, id)
  if (!found || (isRequeue && (found.isRunning || found.last?.folder !== request.folder))) return undefined
  if (found.isRunning) throw new Error(stillRunning(found.id))
  const folder = request.isFolderGiven ? request.folder : (found.last?.folder ?? request.folder)
  if (!existsSync(folder)) throw new Error(`The session's folder, ${folder}, is gone. Name another with --in.`)
  const entries = readEntries(home, found.id)
  return {
    id: found.id,
    run: found.runs + 1,
    folder,
    usesWorktree: found.last?.worktree === true && folder === found.last.folder,
    history: historyOf(entries),
    earlierDenials: isRequeue ? entries.flatMap((entry) => (entry.type === "message" ? (entry.denial ?? []) : [])) : [],
  }
}

/** The session that was asked for, the one that this card's last run had to leave, or a new one called `newId`. */
export const chooseSession = (
  request: RunRequest,
  home: Home,
  masker: Masker,
  newId: string,
): Effect.Effect<Session, InitFailed> =>
  Effect.tryPromise({
    try: async (): Promise<Session> => {
      const { query, attached, images } = request.task
      const task: UserMessage = {
        role: "user",
        kind: "task",
        content: query + masker.text(attached),
        images: images.length ? images : undefined,
      }
      const isRequeue = request.resume === undefined
      const id = request.resume ?? (request.card && requeuedSession(home, request.card))
      const stored = id === undefined ? undefined : await load(request, home, id, isRequeue)
      if (!stored)
        return {
          id: newId,
          run: 1,
          folder: request.folder,
          usesWorktree: false,
          history: [],
          opening: task,
          earlierDenials: [],
        }
      const isSameTask = isRequeue && stored.history.findLast(isTask)?.content === masker.text(task.content)
      return {
        ...stored,
        opening: isSameTask ? note("The provider was unavailable for a while. Carry on with the task.") : task,
      }
    },
    catch: sessionFailure,
  })

export const claimSession = (
  home: Home,
  session: Session,
  start: Pick<StartEntry, "title" | "source" | "model" | "provider" | "worktree">,
): Effect.Effect<SessionRecord, Failure> =>
  Effect.try({
    try: () => createRecord(home, session, { ...start, folder: session.folder }),
    catch: (error) =>
      errorCode(error) === "EEXIST" && session.run > 1
        ? sessionFailure(stillRunning(session.id))
        : storageFailure(error),
  })
