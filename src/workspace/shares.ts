import { availableParallelism } from "node:os"
import { join } from "node:path"
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import { attempt } from "../host/attempt.ts"
import { exec } from "../host/exec.ts"
import { listFolder, realPath } from "../host/files.ts"
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import { isFolder } from "../host/stats.ts"

const MAX_WORKERS = 4
/** Fewer are not worth a process, and more might not fit on a command line. */
const SHARE = { least: 8, most: 500 }

/**
 * Copying and deleting many small files is work for the kernel, which one `cp` or `rm` does on one core. This deals out
 * a folder's entries, in more shares than workers since their sizes are unknown.
 */
export const inShares = <E, R>(
  paths: ReadonlyArray<string>,
  work: (share: ReadonlyArray<string>) => Effect.Effect<unknown, E, R>,
): Effect.Effect<void, E, R> => {
  const concurrency = Math.min(availableParallelism(), MAX_WORKERS)
  const size = Math.min(Math.max(Math.ceil(paths.length / concurrency / 4), SHARE.least), SHARE.most)
  return Effect.forEach(chunksOf(paths, size), work, { concurrency, discard: true })
}

/** The paths in a folder that has enough of them to share, and whose names can all be given to a program. */
export const entriesToShare = (folder: string): Array<string> | undefined => {
  const isPlain = attempt(() => realPath(folder) === folder && isFolder(folder))
  const names = attempt(() => (isPlain ? listFolder(folder) : [])) ?? []
  return names.length > SHARE.least && !names.join().includes("\ufffd")
    ? names.map((name) => join(folder, name))
    : undefined
}

/** Deletes most of what is in `folders`, quickly. It is only a head start: the caller removes what is left. */
export const deleteInShares = (folders: ReadonlyArray<string>, { PATH }: Env): Effect.Effect<void, never, Processes> =>
  inShares(
    folders.flatMap((folder) => entriesToShare(folder) ?? []),
    (share) => Effect.ignore(exec({ command: "rm", args: ["-rf", ...share], cwd: "/", env: { PATH } })),
  )
