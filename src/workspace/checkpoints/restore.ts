import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Either from "effect/Either"
import { randomHex } from "../../domain/random.ts"
import { isWithin } from "../../host/files.ts"
import { fromBytes, toBytes } from "../names.ts"
import type { FileState, Transition } from "./journal.ts"
import { directStats, EXECUTABLE, SYMLINK } from "./store.ts"

const childrenOf = (folder: string): Array<string> =>
  fs.readdirSync(toBytes(folder), "buffer").map((name) => join(folder, fromBytes(name)))

const isWritable = (folder: string): boolean =>
  Either.isRight(Either.try(() => fs.accessSync(toBytes(folder), fs.constants.W_OK)))

/** What would stop `changes` half-way: a folder that we can't write, or something that isn't ours where a file or its folder goes. */
export const findObstacles = (changes: ReadonlyArray<Transition>): Array<string> => {
  const removed = new Set(changes.flatMap(({ path, after }) => (after ? [] : path)))
  const onTheWayTo = (folder: string): Array<string> => {
    const stats = directStats(folder)
    if (!stats || removed.has(folder)) return onTheWayTo(dirname(folder))
    return stats.isDirectory() && isWritable(folder) ? [] : [folder]
  }
  const inPlaceOf = (path: string): Array<string> => {
    const stats = directStats(path)
    if (stats?.isDirectory()) return childrenOf(path).flatMap(inPlaceOf)
    return stats && !removed.has(path) ? [path] : []
  }
  return [
    ...new Set(
      changes.flatMap(({ path, before }) => [...onTheWayTo(dirname(path)), ...(before ? [] : inPlaceOf(path))]),
    ),
  ]
}

const remove = (path: string, root: string, cwd: string): void => {
  fs.unlinkSync(toBytes(path))
  for (let folder = dirname(path); folder !== root && isWithin(root, folder); folder = dirname(folder)) {
    if (folder === cwd || !isWritable(dirname(folder)) || !isEmpty(folder)) break
    fs.rmdirSync(toBytes(folder))
  }
}

const isEmpty = (folder: string): boolean => {
  const listing = fs.opendirSync(toBytes(folder))
  const first = listing.readSync()
  listing.closeSync()
  return first === null
}

/** By a rename, which replaces a link in place of writing through it. A file keeps its owner and its other permissions. */
const put = (path: string, mode: string, content: Buffer): void => {
  const old = directStats(path)
  if (old?.isDirectory()) fs.rmSync(toBytes(path), { recursive: true })
  fs.mkdirSync(toBytes(dirname(path)), { recursive: true })
  const draft = toBytes(join(dirname(path), `.hermes-${randomHex(16)}`))
  if (mode === SYMLINK) fs.symlinkSync(content, draft)
  else {
    fs.writeFileSync(draft, content, { mode: old?.isFile() ? 0o600 : 0o666 })
    if (old?.isFile() && process.getuid?.() === 0) fs.chownSync(draft, old.uid, old.gid)
    const bits = old?.isFile() ? old.mode : fs.statSync(draft).mode
    const isRight = (mode === EXECUTABLE) === ((bits & 0o100) !== 0)
    fs.chmodSync(draft, isRight ? bits : mode === EXECUTABLE ? bits | ((bits & 0o444) >> 2) : bits & ~0o111)
  }
  fs.renameSync(draft, toBytes(path))
}

/** Takes each file from `before` to `after`. `root` and `cwd` stay even if that empties them. */
export const applyChanges = (
  changes: ReadonlyArray<Transition>,
  contentOf: (state: FileState) => Buffer,
  root: string,
  cwd: string,
): void => {
  for (const { path, after } of changes) if (!after) remove(path, root, cwd)
  for (const { path, after } of changes) if (after) put(path, after.mode, contentOf(after))
}
