import * as fs from "node:fs"

export const GONE = "gone"

export const statsAt = (path: string): fs.Stats | undefined => {
  try {
    return fs.lstatSync(path)
  } catch {
    return undefined
  }
}

/** Changes when the file is written. */
export const signatureOf = (stats: fs.Stats | undefined): string =>
  stats === undefined ? GONE : stats.isDirectory() ? "folder" : `${stats.mode} ${stats.size} ${stats.mtimeMs}`

export const signatureAt = (path: string): string => signatureOf(statsAt(path))
