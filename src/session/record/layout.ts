import { join } from "node:path"
import { randomHex } from "../../domain/random.ts"
import { listFolder } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { storePath } from "../../host/home.ts"

// A session is a folder. Each run of it creates the next numbered record, which is at once its claim on the session
// and a fresh start after whatever torn line the last run left.

export const RECORD_VERSION = 1

export const SESSION_ID = /^\d{8}_\d{6}_[0-9a-f]{6}$/

export const newSessionId = (now: Date = new Date()): string => {
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString()
  return `${local.slice(0, 19).replace(/[-:]/g, "").replace("T", "_")}_${randomHex(6)}`
}

/** The day on which a session began, as YYYY-MM-DD. */
export const dayOf = (id: string): string => `${id.slice(0, 4)}-${id.slice(4, 6)}-${id.slice(6, 8)}`

export const sessionFolder = (home: Home, id: string): string => storePath(home, "sessions", id)

export const sessionIds = (home: Home): Array<string> =>
  listFolder(storePath(home, "sessions")).filter((name) => SESSION_ID.test(name))

export const recordPath = (folder: string, run: number): string => join(folder, `${run}.jsonl`)

export const runNumbers = (folder: string): Array<number> =>
  listFolder(folder)
    .filter((name) => /^\d+\.jsonl$/.test(name))
    .map((name) => Number.parseInt(name, 10))
    .sort((a, b) => a - b)

/** FNV-1a: a digest would load `node:crypto` on every run, and here a collision costs nothing. */
const hashOf = (text: string): string =>
  (Buffer.from(text).reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0).toString(16)

/** The ids of the sessions run in a folder (and in any with the same hash), so that `--continue` reads one file. */
export const folderIndexPath = (home: Home, folder: string): string =>
  storePath(home, "folders", `${hashOf(folder)}.txt`)
