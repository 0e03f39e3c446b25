import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { type Home, makePrivateFolder } from "../config/home.ts"
import type { RunEvent } from "../domain/events.ts"
import { clip } from "../domain/text.ts"
import { thisOwner } from "../process/owner.ts"
import type { Entry, StartEntry } from "./format.ts"
import { folderIndexPath, RECORD_VERSION, recordPath, sessionFolder } from "./layout.ts"

/** The append-only record of one run. Its methods throw when the disk refuses. */
export interface SessionRecord {
  readonly folder: string
  readonly append: (event: RunEvent) => void
  readonly newOutputFile: () => string
  readonly close: () => void
}

const ERROR_CHARS = 1000

const entryOf = (event: RunEvent, at: number): Entry | undefined => {
  switch (event._tag) {
    case "Said":
    case "Replied":
      return { type: "message", at, message: event.message }
    case "ToolFinished": {
      const { call, output, outputFile, isError, denial } = event
      const message = { role: "tool", callId: call.id, name: call.name, content: output, isError } as const
      return { type: "message", at, message, output_file: outputFile && basename(outputFile), denial }
    }
    case "Compacted":
      return { type: "compaction", at, summary: event.summary, kept: event.kept }
    case "Ended": {
      const { exit_code, failure, error, tokens, cost_usd } = event.result
      return {
        type: "end",
        at,
        exit_code,
        reason: failure?.reason,
        error: error && clip(error, ERROR_CHARS),
        tokens,
        cost_usd,
      }
    }
    default:
      return undefined
  }
}

/** Throws EEXIST if another process has just begun the same run of this session. */
export const createRecord = (
  home: Home,
  session: { readonly id: string; readonly run: number },
  start: Omit<StartEntry, "type" | "version" | "at" | "owner">,
): SessionRecord => {
  const folder = makePrivateFolder(sessionFolder(home, session.id))
  const owner = thisOwner()
  const fd = fs.openSync(recordPath(folder, session.run), "ax", 0o600)
  const write = (entry: Entry | undefined): void => entry && fs.appendFileSync(fd, `${JSON.stringify(entry)}\n`)
  write({ type: "start", version: RECORD_VERSION, at: Date.now(), owner, ...start })
  const index = folderIndexPath(home, start.folder)
  makePrivateFolder(dirname(index))
  fs.appendFileSync(index, `${session.id}\n`)
  let outputs = 0
  return {
    folder,
    append: (event) => write(entryOf(event, Date.now())),
    newOutputFile: () => join(folder, `${session.run}-output-${++outputs}.txt`),
    close: () => fs.closeSync(fd),
  }
}
