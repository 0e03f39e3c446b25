import type * as fs from "node:fs"
import { attempt } from "../../host/attempt.ts"
import { statsAt } from "../../host/stats.ts"

export const GONE = "gone"

/** What lies in a folder that we may not enter is as good as gone. */
export const visibleStats = (path: string): fs.Stats | undefined => attempt(() => statsAt(path))

/** Changes when the file is written. */
export const signatureOf = (stats: fs.Stats | undefined): string =>
  stats === undefined ? GONE : stats.isDirectory() ? "folder" : `${stats.mode} ${stats.size} ${stats.mtimeMs}`

export const signatureAt = (path: string): string => signatureOf(visibleStats(path))
