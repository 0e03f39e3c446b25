import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { digestOf } from "../../domain/digest.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { MIB } from "../../domain/limits.ts"
import { attempt } from "../../host/attempt.ts"
import { isWithin, makePrivateFolder, realPath } from "../../host/files.ts"
import type { Processes } from "../../host/processes.ts"
import { removeTree } from "../../host/remove-tree.ts"
import { updateIndex } from "../changes/shadow.ts"
import type { GitEffect } from "../git.ts"
import { splitNul } from "../git.ts"
import { toBytes } from "../names.ts"
import { deleteInShares } from "../shares.ts"
import type { Archive, CaptureRules } from "./archive.ts"
import { openArchive, readIndex } from "./archive.ts"
import type { Snapshot } from "./journal.ts"
import { excludesOf, findOrigin, seed } from "./seed.ts"

export interface Scan {
  readonly snapshot: Snapshot
  /** Files that are new to the snapshots, though they existed before `since`. */
  readonly movedIn: ReadonlyArray<string>
}

export interface Snapshotter {
  readonly archive: Archive
  readonly look: (since?: number) => GitEffect<Scan>
  /** Removes the archive, or leaves it for the next run if that would have to read every file again. */
  readonly close: GitEffect<void>
}

/** Git won't put these in an index. */
const IS_RESERVED = /(^|\/)\.git(\/|$)/i

const statsIfReadable = (path: string): fs.Stats | undefined =>
  attempt(() => {
    const stats = fs.lstatSync(toBytes(path))
    if (stats.isFile()) fs.accessSync(toBytes(path), fs.constants.R_OK)
    return stats.isFile() || (stats.isSymbolicLink() && !/\/\.gitmodules$/i.test(path)) ? stats : undefined
  })

interface Survey {
  readonly changed: Array<{ readonly name: string; readonly stats: fs.Stats; readonly isNew: boolean }>
  readonly dropped: Array<string>
  readonly uncaptured: Set<string>
}

const survey = (status: string, { root, home, maxFileBytes }: CaptureRules, isFirst: boolean): Survey => {
  const found: Survey = { changed: [], dropped: [], uncaptured: new Set() }
  for (const line of splitNul(status)) {
    const mark = line[1]
    if (mark === " ") continue
    // A folder is listed only if it is ignored or a repository of its own.
    const name = line.slice(3).replace(/\/$/, "")
    const path = join(root, name)
    const isOurs = !isWithin(home, root) && isWithin(home, path)
    const stats = mark === "!" || mark === "D" || isOurs || IS_RESERVED.test(name) ? undefined : statsIfReadable(path)
    const isNew = mark === "?"
    if (stats && (stats.size <= maxFileBytes || !(isNew || isFirst))) found.changed.push({ name, stats, isNew })
    else {
      if (mark !== "D") found.uncaptured.add(isOurs ? home : path)
      if (!isNew && mark !== "!") found.dropped.push(name)
    }
  }
  return found
}

/** A rename keeps a file's birth time and inode. Asked before the index is updated. */
const findMovedIn = (archive: Archive, { changed }: Survey, since: number): GitEffect<Array<string>> => {
  const old = changed.filter(
    ({ stats, isNew }) => (stats.birthtimeMs || stats.mtimeMs) < since && (isNew || stats.mtimeMs < since),
  )
  if (old.length === 0) return Effect.succeed([])
  return Effect.map(readIndex(archive), (entries) => {
    const captured = new Set(entries.map(({ inode }) => inode))
    return old.flatMap(({ name, stats }) => (captured.has(stats.ino % 2 ** 32) ? [] : join(archive.rules.root, name)))
  })
}

const makeLook = (archive: Archive): Snapshotter["look"] => {
  const { git, rules } = archive
  let [tree, isStale] = ["", true]
  const look = Effect.fnUntraced(function* (since = 0) {
    const status = yield* git([
      "status",
      "--porcelain",
      "-z",
      "--untracked-files=all",
      "--ignored=matching",
      "--no-renames",
    ])
    const found = survey(status, rules, tree === "")
    const bytes = found.changed.reduce((sum, { stats }) => sum + stats.size, 0)
    if (bytes > rules.maxTotalBytes)
      return yield* systemError(
        `${rules.root} holds ${Math.ceil(bytes / MIB)} MiB of new files, more than checkpoints.max_total_size_mb`,
      )
    const movedIn = yield* findMovedIn(archive, found, since)
    isStale ||= found.changed.length + found.dropped.length > 0
    yield* updateIndex(git, ["--force-remove"], found.dropped)
    yield* updateIndex(
      git,
      ["--add", "--remove", "--replace"],
      found.changed.map(({ name }) => name),
    )
    if (isStale) tree = (yield* git(["write-tree"])).trim()
    isStale = false
    return { snapshot: { tree, uncaptured: [...found.uncaptured] }, movedIn }
  })
  // Git gives up on a file that changes while it is being read, and leaves its lock behind if it is killed.
  const unlock = Effect.sync(() => fs.rmSync(join(archive.folder, "index.lock"), { force: true }))
  return (since) => Effect.retry(Effect.zipRight(unlock, look(since)), { times: 2 })
}

const tryToMove = (from: string, to: string): boolean => Either.isRight(Either.try(() => fs.renameSync(from, to)))

/** A cached archive is moved to `folder`, so no two runs ever use one. `others` are folders of objects to read too. */
export const openSnapshotter = Effect.fnUntraced(function* (
  store: string,
  folder: string,
  rules: CaptureRules,
  others: ReadonlyArray<string> = [],
): Effect.fn.Return<Snapshotter, SystemError, Processes> {
  const origin = yield* findOrigin(rules)
  const cached = join(store, "cache", digestOf(rules.root))
  const { archive, isCached } = yield* trying(systemError, () => {
    const isCached = others.length === 0 && tryToMove(cached, folder)
    const archive = openArchive(folder, rules, others)
    fs.writeFileSync(join(folder, "info", "exclude"), origin ? excludesOf(origin, rules) : "")
    return { archive, isCached }
  })
  const isBorrowed = origin !== undefined && !isCached && (yield* seed(origin, archive))
  const close = Effect.gen(function* () {
    if (isBorrowed) yield* deleteInShares([realPath(join(folder, "objects"))], rules.env)
    else
      yield* trying(systemError, () => {
        makePrivateFolder(dirname(cached))
        tryToMove(folder, cached)
      })
    yield* removeTree(folder)
  })
  return { archive, look: makeLook(archive), close }
})
