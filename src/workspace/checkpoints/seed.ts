import * as fs from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { systemError, trying } from "../../domain/errors.ts"
import { ifPresent, listFolder, makePrivateFolder } from "../../host/files.ts"
import type { Processes } from "../../host/processes.ts"
import { gitIn, splitNul } from "../git.ts"
import type { Archive, CaptureRules } from "./archive.ts"
import { readIndex } from "./archive.ts"

// The user's repository already holds nearly every file, and its index says which. Starting from those, the first
// snapshot reads only what is dirty.

export interface Repository {
  readonly index: string
  readonly objects: string
  /** The patterns that it ignores besides those of its .gitignore files. */
  readonly excludes: string
}

/** `undefined` if the root is no repository that git will use. */
export const findRepository = ({ root, env }: CaptureRules): Effect.Effect<Repository | undefined, never, Processes> =>
  Effect.gen(function* () {
    if (!fs.existsSync(join(root, ".git"))) return undefined
    const git = gitIn(root, env)
    const paths = yield* git([
      "rev-parse",
      ...["index", "objects", "info/exclude"].flatMap((name) => ["--git-path", name]),
    ])
    const [index = "", objects = "", exclude = ""] = paths.split("\n").map((path) => resolve(root, path))
    const usual = join(env.XDG_CONFIG_HOME || join(env.HOME ?? "/", ".config"), "git/ignore")
    const global = yield* git(["config", "--path", "--default", usual, "core.excludesFile"])
    const read = (path: string): string => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "")
    return {
      index,
      objects,
      excludes: yield* trying(systemError, () => `${read(resolve(root, global))}\n${read(exclude)}`),
    }
  }).pipe(Effect.orElseSucceed(() => undefined))

/**
 * Hard links, as `git clone` makes them: they cost no space, and outlive a `git gc` or an `rm -rf .git`. False if they
 * can't be made, as on another file system.
 */
export const borrowObjects = ({ objects }: Repository, { folder }: Archive): boolean =>
  Either.isRight(
    Either.try(() => {
      for (const part of listFolder(objects).filter((name) => /^(pack|[\da-f]{2})$/.test(name))) {
        const [from, to] = [join(objects, part), makePrivateFolder(join(folder, "objects", part))]
        for (const name of listFolder(from))
          if (/^([\da-f]{38}|[^.]+\.(pack|idx))$/.test(name))
            ifPresent(() => fs.linkSync(`${from}/${name}`, `${to}/${name}`))
      }
    }),
  )

/** Unmerged, assume-unchanged, intent-to-add and skip-worktree. */
const UNUSUAL_FLAGS = 0x3000 | 0x8000 | 0x20000000 | 0x40000000
const SUBMODULE = "160000"
/** No file has this hash, so the next snapshot reads the file. */
const UNKNOWN = "1".repeat(40)

/** Copies the user's index, and keeps of its hashes only those that stand for a file's very bytes and that we hold. */
export const borrowIndex = ({ index }: Repository, archive: Archive): Effect.Effect<void, never, Processes> => {
  const { root, env, maxFileBytes } = archive.rules
  const copy = join(archive.folder, "index")
  const withSizes = Effect.flatMap(readIndex(archive), (entries) =>
    Effect.map(
      archive.git(
        ["cat-file", "--buffer", "--batch-check=%(objectsize)"],
        entries.map(({ hash }) => `${hash}\n`).join(""),
      ),
      (sizes) => ({ entries, sizes: sizes.split("\n") }),
    ),
  )
  // Other conversions change the size, so they show without asking.
  const filtered = gitIn(root, env)(["ls-files", "-z", "--", ":(exclude,attr:!filter !working-tree-encoding)"])
  return Effect.gen(function* () {
    yield* trying(systemError, () => {
      // Git trusts an entry only if it is older than the index file.
      const written = Math.floor(fs.statSync(index).mtimeMs / 1000)
      fs.writeFileSync(copy, fs.readFileSync(index))
      fs.utimesSync(copy, written, written)
    })
    const [{ entries, sizes }, listed] = yield* Effect.all([withSizes, filtered], { concurrency: 2 })
    const converted = new Set(splitNul(listed))
    const corrections = entries.flatMap(({ mode, name, size, flags }, at) => {
      if (mode === SUBMODULE) return `0 ${UNKNOWN}\t${name}\0`
      const isExact = `${size}` === sizes[at] && !converted.has(name) && (flags & UNUSUAL_FLAGS) === 0
      return isExact && size <= maxFileBytes ? [] : `${mode} ${UNKNOWN}\t${name}\0`
    })
    if (corrections.length > 0) yield* archive.git(["update-index", "-z", "--index-info"], corrections.join(""))
  }).pipe(Effect.catchAll(() => Effect.sync(() => fs.rmSync(copy, { force: true }))))
}
