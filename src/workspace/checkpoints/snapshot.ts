import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { digestOf } from "../../domain/digest.ts"
import { SystemError, systemError, trying } from "../../domain/errors.ts"
import { MIB } from "../../domain/limits.ts"
import { randomHex } from "../../domain/random.ts"
import { ifPresent, isWithin, makePrivateFolder } from "../../host/files.ts"
import { type GitEffect, gitIn, splitNul } from "../git.ts"
import type { Begin, Change, FileState } from "./journal.ts"
import type { Store } from "./store.ts"

export type Snapshot = NonNullable<Begin["snapshot"]>

export interface SnapshotRules {
  readonly root: string
  /** The Hermes home, which may lie inside the root. */
  readonly home: string
  readonly maxFileBytes: number
  readonly maxTotalBytes: number
}

/** The index that the last run in this root left, from which git knows which files need no second look. */
export const indexPath = (store: Store, root: string): string => join(store.folder, "indexes", digestOf(root))

/** Gives the effect that takes a snapshot of the root. It works on an index of its own, so runs can share a root. */
export const makeSnapshotter = Effect.fnUntraced(function* (
  store: Store,
  rules: SnapshotRules,
): Effect.fn.Return<GitEffect<Snapshot>, SystemError, Scope.Scope> {
  const { root } = rules
  const shared = indexPath(store, root)
  const index = `${shared}.${randomHex(16)}`
  yield* Effect.acquireRelease(
    trying(systemError, () => {
      makePrivateFolder(dirname(shared))
      // A link, not a copy: git trusts an entry only if it is older than the index file, and never writes in place.
      ifPresent(() => fs.linkSync(shared, index))
    }),
    () =>
      Effect.ignore(
        trying(systemError, () => {
          fs.renameSync(index, shared)
          fs.rmSync(index, { force: true })
        }),
      ),
  )
  const git = gitIn(root, { ...store.env, GIT_WORK_TREE: root, GIT_INDEX_FILE: index })
  const isOurs = (path: string): boolean => !isWithin(rules.home, root) && isWithin(rules.home, path)
  const updateIndex = (flags: ReadonlyArray<string>, names: ReadonlyArray<string>): GitEffect<unknown> =>
    names.length === 0 ? Effect.void : git(["update-index", ...flags, "-z", "--stdin"], `${names.join("\0")}\0`)
  let tree: string | undefined

  return Effect.gen(function* () {
    const status = yield* git([
      "status",
      "--porcelain",
      "-z",
      "--untracked-files=all",
      "--ignored=matching",
      "--no-renames",
    ])
    const changed: Array<string> = []
    const deleted: Array<string> = []
    const uncaptured: Array<string> = []
    let bytes = 0
    for (const entry of splitNul(status)) {
      if (entry[1] === " ") continue
      const name = entry.slice(3)
      if (entry[1] === "D") {
        deleted.push(name)
        continue
      }
      const path = join(root, name)
      // A folder is listed only if it is ignored or a repository of its own.
      const isLeftOut = entry[1] === "!" || name.endsWith("/") || isOurs(path)
      const size = isLeftOut ? 0 : yield* trying(systemError, () => ifPresent(() => fs.lstatSync(path).size) ?? 0)
      if (isLeftOut || (entry[1] === "?" && size > rules.maxFileBytes))
        uncaptured.push(isOurs(path) ? rules.home : path.replace(/\/$/, ""))
      else {
        changed.push(name)
        bytes += size
      }
    }
    if (bytes > rules.maxTotalBytes)
      return yield* new SystemError({
        message: `${root} holds ${Math.ceil(bytes / MIB)} MiB of new files, more than checkpoints.max_total_size_mb`,
      })
    yield* updateIndex(["--force-remove"], deleted)
    yield* updateIndex(["--add", "--remove", "--replace"], changed)
    if (changed.length + deleted.length > 0 || tree === undefined) tree = yield* git(["write-tree"])
    return { tree, uncaptured: [...new Set(uncaptured)] }
  })
})

const stateOf = (mode = "", hash = ""): FileState => (/^0+$/.test(mode) ? null : { mode, hash })

export const changesBetween = (
  store: Store,
  root: string,
  before: Snapshot,
  after: Snapshot,
): GitEffect<Array<Change>> =>
  before.tree === after.tree
    ? Effect.succeed([])
    : Effect.map(store.git(["diff-tree", "-r", "-z", "--no-renames", before.tree, after.tree]), (raw) => {
        const uncaptured = new Set(before.uncaptured)
        const wasUncaptured = (path: string): boolean =>
          path !== dirname(path) && (uncaptured.has(path) || wasUncaptured(dirname(path)))
        const changes = Array.from(
          raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g),
          ([, oldMode, newMode, oldHash, newHash, name = ""]) => ({
            path: join(root, name),
            before: stateOf(oldMode, oldHash),
            after: stateOf(newMode, newHash),
          }),
        )
        // A file that only came into view (a .gitignore changed, say) is not new, and a restore must not delete it.
        return changes.filter((change) => change.before !== null || !wasUncaptured(change.path))
      })
