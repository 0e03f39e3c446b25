import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { attempt } from "../../host/attempt.ts"
import { ifPresent, listFolder, makePrivateFolder, readTextFile } from "../../host/files.ts"
import { makeHost, resolvePath } from "../../host/host.ts"
import { inSlices } from "../../host/in-slices.ts"
import type { Processes } from "../../host/processes.ts"
import type { Origin } from "../changes/shadow.ts"
import { copyIndex, readOrigin } from "../changes/shadow.ts"
import type { GitEffect } from "../git.ts"
import { gitIn, splitNul } from "../git.ts"
import type { Archive, CaptureRules, IndexEntry } from "./archive.ts"
import { readIndex } from "./archive.ts"

// The user's repository already holds nearly every file, and its index says which. Starting from those, the first
// snapshot reads only what is dirty.

/** `undefined` if the root is no repository that git will use. */
export const findOrigin = ({ root, env }: CaptureRules): Effect.Effect<Origin | undefined, never, Processes> =>
  fs.existsSync(join(root, ".git"))
    ? Effect.orElseSucceed(readOrigin(root, env), () => undefined)
    : Effect.succeed(undefined)

/** The patterns that the user's git ignores besides those of .gitignore files. */
export const excludesOf = ({ config, info }: Origin, { root, env }: CaptureRules): string => {
  const host = makeHost(env, root)
  const named = config.findLast((setting) => setting.startsWith("core.excludesfile\n"))?.split("\n")[1]
  const personal = resolvePath(host, root, named ?? `${env.XDG_CONFIG_HOME || "~/.config"}/git/ignore`)
  return [personal, join(info, "exclude")].map((path) => attempt(() => readTextFile(path)) ?? "").join("\n")
}

/** `some` if the repository borrows objects itself, or a `git gc` took one away meanwhile. */
type Linked = "all" | "some" | "none"

/**
 * Hard links, as `git clone` makes them: they cost no space, and outlive a `git gc` or an `rm -rf .git`. They can't be
 * made on another file system. Packs come last, since that is where a `git gc` moves the others.
 */
const linkObjects = ({ objects }: Origin, { folder }: Archive): Effect.Effect<Linked> =>
  Effect.suspend(() => {
    let linked: Linked = fs.existsSync(join(objects, "info", "alternates")) ? "some" : "all"
    function* link(): Generator<void, void> {
      try {
        for (const part of listFolder(objects).filter((name) => /^(pack|[\da-f]{2})$/.test(name))) {
          const [from, to] = [join(objects, part), makePrivateFolder(join(folder, "objects", part))]
          for (const name of listFolder(from).filter((each) => /^([\da-f]{38}|[^.]+\.(pack|idx))$/.test(each))) {
            if (!ifPresent(() => fs.linkSync(`${from}/${name}`, `${to}/${name}`) ?? true)) linked = "some"
            yield
          }
        }
      } catch {
        linked = "none"
      }
    }
    return Effect.map(inSlices(link), () => linked)
  })

/** Unmerged, assume-unchanged, intent-to-add and skip-worktree. */
const UNUSUAL_FLAGS = 0x3000 | 0x8000 | 0x20000000 | 0x40000000
const SUBMODULE = "160000"
/** No file has this hash, so the next snapshot reads the file. */
const UNKNOWN = "1".repeat(40)

/** The size of each entry's object, as text. Objects are looked for in `objects`, or else in the archive. */
const sizesOf = (entries: ReadonlyArray<IndexEntry>, archive: Archive, objects?: string): GitEffect<Array<string>> =>
  Effect.map(
    archive.gitBytes(
      ["cat-file", "--buffer", "--batch-check=%(objectsize)"],
      Buffer.from(entries.map(({ hash }) => `${hash}\n`).join(""), "latin1"),
      { GIT_OBJECT_DIRECTORY: objects },
    ),
    (sizes) => sizes.toString("latin1").split("\n"),
  )

/** Keeps of the copied index's hashes only those that stand for a file's very bytes and that we hold. */
const correctIndex = Effect.fnUntraced(function* (origin: Origin, archive: Archive, linking: Effect.Effect<Linked>) {
  const { root, env, maxFileBytes } = archive.rules
  // Other conversions change the size, so they show without asking.
  const filtered = gitIn(root, env)(["ls-files", "-z", "--", ":(exclude,attr:!filter !working-tree-encoding)"])
  const [entries, listed] = yield* Effect.all([readIndex(archive), filtered], { concurrency: 2 })
  // Git reads the user's objects on one core while we link them on another.
  const theirSizes = yield* sizesOf(entries, archive, origin.objects)
  const sizes = (yield* linking) === "all" ? theirSizes : yield* sizesOf(entries, archive)
  const converted = new Set(splitNul(listed))
  const corrections = entries.flatMap(({ mode, name, size, flags }, at) => {
    if (mode === SUBMODULE) return `0 ${UNKNOWN}\t${name}\0`
    const isExact = `${size}` === sizes[at] && !converted.has(name) && (flags & UNUSUAL_FLAGS) === 0
    return isExact && size <= maxFileBytes ? [] : `${mode} ${UNKNOWN}\t${name}\0`
  })
  if (corrections.length > 0) yield* archive.git(["update-index", "-z", "--index-info"], corrections.join(""))
})

/** Gives a new archive the user's index and objects. False if the objects can't be had. */
export const seed = (origin: Origin, archive: Archive): GitEffect<boolean> =>
  Effect.gen(function* () {
    const dropIndex = trying(systemError, () => fs.rmSync(join(archive.folder, "index"), { force: true }))
    // The index comes first, so that each object that it names is there to be linked.
    yield* Effect.orElse(
      trying(systemError, () => copyIndex(origin.index, archive.folder)),
      () => dropIndex,
    )
    const linking = yield* Effect.cached(linkObjects(origin, archive))
    const corrected = Effect.orElse(correctIndex(origin, archive, linking), () => dropIndex)
    const [, linked] = yield* Effect.all([corrected, linking], { concurrency: 2 })
    return linked !== "none"
  })
