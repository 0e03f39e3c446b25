import * as fs from "node:fs"
import { basename, dirname, join, resolve, sep } from "node:path"
import { hasProperty } from "effect/Predicate"
import { messageOf } from "../domain/failure.ts"
import { LIMITS, MIB } from "../domain/limits.ts"
import { randomHex } from "../domain/random.ts"
import { decodeUtf8, withUnixLines } from "../domain/text.ts"
import { attempt } from "./attempt.ts"

export const errorCode = (error: unknown): string | undefined =>
  hasProperty(error, "code") && typeof error.code === "string" ? error.code : undefined

/** The result of a file operation, or `undefined` if what it names does not exist. */
export const ifPresent = <A>(operation: () => A): A | undefined => {
  try {
    return operation()
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined
    throw error
  }
}

export const listFolder = (path: string): Array<string> =>
  // Most folders that a run asks about are not there, and an exception costs more than a look.
  ifPresent(() => fs.statSync(path, { throwIfNoEntry: false }) && fs.readdirSync(path))?.sort() ?? []

/** Unsorted, and nothing for whatever can't be listed. */
export const visibleEntries = (folder: string): Array<fs.Dirent> =>
  attempt(() => fs.readdirSync(folder, { withFileTypes: true })) ?? []

/** A text file that a person keeps, without its BOM and with LF line ends. Throws a sentence that names the file. */
export const readTextFile = (path: string): string | undefined => {
  if (!fs.existsSync(path)) return undefined
  try {
    const stats = fs.statSync(path)
    if (!stats.isFile()) return undefined
    if (stats.size > LIMITS.fileBytes) throw new Error(`it is over the limit of ${LIMITS.fileBytes / MIB} MiB`)
    return withUnixLines(decodeUtf8(fs.readFileSync(path)))
  } catch (error) {
    const isEncoding = errorCode(error) === "ERR_ENCODING_INVALID_ENCODED_DATA"
    throw new Error(`Can't read ${path}: ${isEncoding ? "it is not UTF-8 text; save it as UTF-8" : messageOf(error)}.`)
  }
}

export const makePrivateFolder = (path: string): string => {
  fs.mkdirSync(path, { recursive: true, mode: 0o700 })
  return path
}

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)

/** Where a path leads once links are followed, even if its last parts (or a link's target) don't exist yet. */
export const realPath = (path: string, hops = 40): string => {
  try {
    return fs.realpathSync.native(path)
  } catch {
    if (dirname(path) === path) return path
    const parent = realPath(dirname(path), hops)
    const here = join(parent, basename(path))
    try {
      return hops > 0 ? realPath(resolve(parent, fs.readlinkSync(here)), hops - 1) : here
    } catch {
      return here
    }
  }
}

/** Readers see the old content or the new, never a part. Makes folders, keeps the mode and owner, follows links. */
export const writeAtomically = (path: string, content: string | Uint8Array, newFileMode = 0o666): void => {
  const target = realPath(path)
  const old = ifPresent(() => fs.statSync(target))
  if (old && !old.isFile()) throw new Error(`${path} is not a regular file`)
  if (old) fs.accessSync(target, fs.constants.W_OK)
  fs.mkdirSync(dirname(target), { recursive: true })
  const draft = join(dirname(target), `.hermes-${randomHex(16)}`)
  try {
    fs.writeFileSync(draft, content, { mode: old ? 0o600 : newFileMode })
    if (old && process.getuid?.() === 0) fs.chownSync(draft, old.uid, old.gid)
    if (old) fs.chmodSync(draft, old.mode)
    fs.renameSync(draft, target)
  } catch (error) {
    fs.rmSync(draft, { force: true })
    throw error
  }
}

/** The nearest folder at or above `folder` that holds a `.git`. */
export const findGitRoot = (folder: string): string | undefined => {
  if (fs.existsSync(join(folder, ".git"))) return folder
  return dirname(folder) === folder ? undefined : findGitRoot(dirname(folder))
}
