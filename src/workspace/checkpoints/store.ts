import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { deflateSync, inflateSync } from "node:zlib"
import { makePrivateFolder, writeAtomically } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { storePath } from "../../host/home.ts"
import { statsAt } from "../../host/stats.ts"
import { toBytes } from "../names.ts"
import type { FileState } from "./journal.ts"

// journals/ID.jsonl      what each step of a session changed
// contents/ID/HASH       each version of a file that this journal names, compressed as git would
// contents/ID/OWNER.git  a live or killed run's snapshots
// cache/                 snapshots that finished runs left for the next run in the same folder
// store.git              the contents of all journals of version 1
//
// Sessions share nothing, so one can be dropped while others are at work.

export const storeFolder = (home: Home): string => storePath(home, "checkpoints")
export const contentsFolder = (store: string, id: string): string => join(store, "contents", id)
export const archiveFolder = (store: string, id: string, owner: string): string =>
  join(contentsFolder(store, id), `${owner}.git`)
export const firstVersionObjects = (store: string): string => join(store, "store.git", "objects")

export const SYMLINK = "120000"
export const EXECUTABLE = "100755"

/** Follows no link, not even one in place of a folder on the way: what lies behind that has a path of its own. */
export const directStats = (path: string): fs.Stats | undefined => {
  const folder = dirname(path)
  if (folder !== path && !directStats(folder)?.isDirectory()) return undefined
  return statsAt(toBytes(path))
}

const blobOf = (content: Buffer): Buffer => Buffer.concat([Buffer.from(`blob ${content.length}\0`), content])
const hashOf = (content: Buffer): string => createHash("sha1").update(blobOf(content)).digest("hex")

export const hasContent = (store: string, id: string, hash: string): boolean =>
  fs.existsSync(join(contentsFolder(store, id), hash))

/** Gives its hash. */
export const saveContent = (store: string, id: string, content: Buffer): string => {
  const hash = hashOf(content)
  if (!hasContent(store, id, hash))
    writeAtomically(
      join(makePrivateFolder(contentsFolder(store, id)), hash),
      deflateSync(blobOf(content), { level: 1 }),
    )
  return hash
}

/** A missing file's content is empty. */
export const loadContent = (store: string, id: string, state: FileState): Buffer => {
  if (!state) return Buffer.alloc(0)
  const { hash } = state
  const places = [
    join(contentsFolder(store, id), hash),
    join(firstVersionObjects(store), hash.slice(0, 2), hash.slice(2)),
  ]
  const place = places.find((path) => fs.existsSync(path))
  if (!place)
    throw new Error(
      `The store no longer holds the version ${hash}. When it is full (checkpoints.max_total_size_mb), a session can only be restored whole.`,
    )
  const blob = inflateSync(fs.readFileSync(place))
  return blob.subarray(blob.indexOf(0) + 1)
}

/** The state of the file or link at `path`. Anything else there counts as no file. */
export const stateAt = (path: string, digest = hashOf): FileState => {
  const stats = directStats(path)
  if (stats?.isSymbolicLink()) return { mode: SYMLINK, hash: digest(fs.readlinkSync(toBytes(path), "buffer")) }
  if (!stats?.isFile()) return null
  return { mode: stats.mode & 0o100 ? EXECUTABLE : "100644", hash: digest(fs.readFileSync(toBytes(path))) }
}

/** Stores what is at `path` now, whatever its size and whether or not it is ignored. */
export const saveFile = (store: string, id: string, path: string): FileState =>
  stateAt(path, (content) => saveContent(store, id, content))
