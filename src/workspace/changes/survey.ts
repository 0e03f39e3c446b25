import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { realPath } from "../../host/files.ts"
import type { GitEffect } from "../git.ts"
import { type Shadow, type StatusLine, statusOf, updateIndex } from "./shadow.ts"

/** A repository, and its uncommitted work when it was looked at. */
export interface Look {
  /** Empty for the outermost; else its folder, with a closing slash. */
  readonly prefix: string
  readonly shadow: Shadow
  readonly dirty: ReadonlyArray<StatusLine>
}

const SIDE_BY_SIDE = 4
/** More files than this under `skip-worktree` are a sparse checkout's, and are not there. */
const MAX_SKIPPED = 1000

/** Not through a link, which a sandboxed command could aim at what it must not read. */
export const isOwnFolder = (path: string): boolean => fs.existsSync(path) && realPath(path) === path

/** Completes a look with what `git status` passes over: files that it was told to trust, and repositories inside. */
export const survey = (look: Look, lookAt: (prefix: string) => GitEffect<Look>): GitEffect<Array<Look>> =>
  Effect.gen(function* () {
    const { prefix, shadow } = look
    const index = shadow.origin ? `\0${yield* shadow.git(["ls-files", "-svz"])}` : ""
    const named = (pattern: RegExp): Array<string> => Array.from(index.matchAll(pattern), ([, name = ""]) => name)
    const isThere = (name: string): boolean => fs.existsSync(join(shadow.root, name))
    const assumed = named(/\0[a-z] [^\t]+\t([^\0]+)/g)
    const skipped = named(/\0[Ss] [^\t]+\t([^\0]+)/g)
    const present = skipped.length > MAX_SKIPPED ? [] : skipped.filter(isThere)
    yield* updateIndex(shadow.git, ["--no-assume-unchanged"], assumed)
    yield* updateIndex(shadow.git, ["--no-skip-worktree"], present)
    const dirty = assumed.length + present.length > 0 ? yield* statusOf(shadow) : look.dirty

    const inner = new Set([
      ...named(/\0. 160000 [^\t]+\t([^\0]+)/g),
      ...dirty.flatMap(({ name }) => (name.endsWith("/") ? name.slice(0, -1) : [])),
    ])
    const within = yield* Effect.forEach(
      [...inner].filter((name) => isThere(join(name, ".git")) && isOwnFolder(join(shadow.root, name))),
      // One that git can't open is, for git too, only a folder.
      (name) =>
        Effect.matchEffect(lookAt(`${prefix}${name}/`), {
          onFailure: () => Effect.succeed([]),
          onSuccess: (each) => survey(each, lookAt),
        }),
      { concurrency: SIDE_BY_SIDE },
    )
    return [{ ...look, dirty }, ...within.flat()]
  })
