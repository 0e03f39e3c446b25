import * as fs from "node:fs"
import { attempt } from "./attempt.ts"
import { ifPresent } from "./files.ts"

/** What is at `path` itself, be it a link; `undefined` if nothing is. */
export const statsAt = (path: fs.PathLike): fs.Stats | undefined =>
  // Node's option spares an exception, but not where a file is in place of a folder on the way.
  ifPresent(() => fs.lstatSync(path, { throwIfNoEntry: false }))

/** Whether `path` is a folder, or a link to one. */
export const isFolder = (path: string): boolean => ifPresent(() => fs.statSync(path))?.isDirectory() === true

/** Whether `path` is a regular file, or a link to one. */
export const isFile = (path: string): boolean => ifPresent(() => fs.statSync(path))?.isFile() === true

/** The same, but false where we may not look. */
export const isVisibleFile = (path: string): boolean => attempt(() => isFile(path)) === true
