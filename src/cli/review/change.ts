import { join } from "node:path"
import { chunksOf, difference } from "effect/Array"
import * as Effect from "effect/Effect"
import { hostFiles } from "../../backend/files.ts"
import type { SystemError } from "../../domain/errors.ts"
import type { Processes } from "../../host/processes.ts"
import type { Git, GitEffect } from "../../workspace/git.ts"

export interface ChangedFile {
  readonly path: string
  /** Lines that it lost. A deleted file had that many. */
  readonly removed: number
}

export interface Proposal {
  readonly files: ReadonlyArray<ChangedFile>
  /** The patch names these, but does not show how they changed. */
  readonly binaries: ReadonlyArray<string>
  readonly patch: string
}

/** Whatever the user's git config says, a plain and whole patch that runs no other program. */
const DIFF = [
  ...["--literal-pathspecs", "-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false"],
  ...["-c", "diff.context=5", "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames"],
  ...["--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=dirty"],
]
const PATHS_AT_ONCE = 200

/** A rename's record has an empty name, and then the old and the new one. */
const NUMSTAT = /(\d+|-)\t(\d+|-)\t(?:\0[^\0]+\0)?([^\0]+)\0/g

/** The whole file is looked at, since a PDF can begin as text. */
const isText = (path: string): GitEffect<boolean> =>
  Effect.suspend(() => {
    let verdict = false
    const look = (chunk: Buffer): boolean => {
      verdict = !chunk.includes(0)
      return verdict
    }
    return Effect.map(Effect.ignore(hostFiles.scan(path, look)), () => verdict)
  })

/** What differs between two commits or, given one, between it and the tracked files as they are now. */
export const readChange = Effect.fnUntraced(function* (
  git: Git,
  root: string,
  commits: ReadonlyArray<string>,
): Effect.fn.Return<Proposal, SystemError, Processes> {
  const stats = yield* git([...DIFF, "--numstat", "-z", ...commits, "--"])
  const records = Array.from(stats.matchAll(NUMSTAT), ([, , removed, path = ""]) => ({ path, removed }))
  // The change's own .gitattributes could hide a source file by calling it binary.
  const unshown = records.flatMap(({ path, removed }) => (removed === "-" ? path : []))
  const hidden = yield* Effect.filter(unshown, (path) => isText(join(root, path)))
  const patches = yield* Effect.all([
    git([...DIFF, ...commits, "--"]),
    ...chunksOf(hidden, PATHS_AT_ONCE).map((paths) => git([...DIFF, "--text", ...commits, "--", ...paths])),
  ])
  return {
    files: records.map(({ path, removed }) => ({ path, removed: Number(removed) || 0 })),
    binaries: difference(unshown, hidden),
    patch: patches.join("\n"),
  }
})
