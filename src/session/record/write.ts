import * as fs from "node:fs"
import { basename, dirname } from "node:path"
import type { RunEvent, ToolResult } from "../../domain/events.ts"
import { historyEntryOf } from "../../domain/history.ts"
import { clip } from "../../domain/text.ts"
import { makePrivateFolder } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import type { Entry, StartEntry } from "./format.ts"
import { folderIndexPath, RECORD_VERSION, recordPath, sessionFolder } from "./layout.ts"

/** The append-only record of one run. Its methods throw when the disk refuses. */
export interface SessionRecord {
  readonly append: (event: RunEvent) => void
  readonly close: () => void
}

const ERROR_CHARS = 1000

const entryOf = (event: RunEvent, at: number): Entry | undefined => {
  if (event._tag === "Ended") {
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
  const entry = historyEntryOf(event)
  if (entry?.type !== "message") return entry && !event.by ? { ...entry, at } : undefined
  const { outputFile, denial }: Partial<ToolResult> = event._tag === "ToolFinished" ? event : {}
  const stored = { ...entry, at, output_file: outputFile && basename(outputFile), denial }
  return event.by ? { ...stored, type: "delegated", agent: event.by.key } : stored
}

/** Throws EEXIST if another process has just begun the same run of this session. */
export const createRecord = (
  home: Home,
  session: { readonly id: string; readonly run: number },
  start: Omit<StartEntry, "type" | "version" | "at">,
): SessionRecord => {
  const folder = makePrivateFolder(sessionFolder(home, session.id))
  const fd = fs.openSync(recordPath(folder, session.run), "ax", 0o600)
  const write = (entry: Entry | undefined): void => entry && fs.appendFileSync(fd, `${JSON.stringify(entry)}\n`)
  write({ type: "start", version: RECORD_VERSION, at: Date.now(), ...start })
  const index = folderIndexPath(home, start.folder)
  makePrivateFolder(dirname(index))
  fs.appendFileSync(index, `${session.id}\n`)
  return {
    append: (event) => write(entryOf(event, Date.now())),
    close: () => fs.closeSync(fd),
  }
}
