import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { systemError, trying } from "../../domain/errors.ts"
import { ifPresent, listFolder, makePrivateFolder, readTextFile } from "../../host/files.ts"
import { makeHost, resolvePath } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { Origin } from "../changes/shadow.ts"
import { copyIndex, readOrigin } from "../changes/shadow.ts"
import { gitIn, splitNul } from "../git.ts"
import type { Archive, CaptureRules } from "./archive.ts"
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
  return [personal, join(info, "exclude")]
    .map((path) =>
      Either.getOrElse(
        Either.try(() => readTextFile(path)),
        () => "",
      ),
    )
    .join("\n")
}

/**
 * Hard links, as `git clone` makes them: they cost no space, and outlive a `git gc` or an `rm -rf .git`. False if they
 * can't be made, as on another file system.
 */
export const borrowObjects = ({ objects }: Origin, { folder }: Archive): boolean =>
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
export const borrowIndex = ({ index }: Origin, archive: Archive): Effect.Effect<void, never, Processes> => {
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
    yield* trying(systemError, () => copyIndex(index, archive.folder))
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
