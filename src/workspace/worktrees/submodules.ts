import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import { gitIn, withoutGitLocation } from "../git.ts"

export interface Submodule {
  readonly name: string
  readonly commit: string
}

/** Those that the index of the repository at `folder` names. */
export const listSubmodules = (folder: string, env: Env): GitEffect<Array<Submodule>> =>
  Effect.map(gitIn(folder, env)(["ls-files", "--stage", "-z"]), (index) =>
    Array.from(index.matchAll(/(?<=^|\0)160000 (\w+) 0\t([^\0]+)/g), ([, commit = "", name = ""]) => ({
      name,
      commit,
    })),
  )

/**
 * Puts the submodules of `to` at its index's commits, from those of the checkout `from`, with no network, and gives their paths from
 * `to`, nested ones too. One that the checkout lacks, or lacks the commit of, stays as it is.
 */
export const bringSubmodules = Effect.fnUntraced(function* (
  from: string,
  to: string,
  envOfTo: Env,
): Effect.fn.Return<Array<string>, SystemError, Processes> {
  const brought: Array<string> = []
  const [git, env] = [gitIn(to, envOfTo), withoutGitLocation(envOfTo)]
  for (const { name, commit } of yield* listSubmodules(to, envOfTo)) {
    const [source, target] = [join(from, name), join(to, name)]
    if (!fs.existsSync(join(source, ".git")) || realPath(target) !== target) continue
    const original = gitIn(source, env)
    if (!(yield* Effect.isSuccess(original(["cat-file", "-e", commit])))) continue
    const gitFolder = resolve(to, yield* git(["rev-parse", "--git-path", `modules/${name}`]))
    const isNew = !fs.existsSync(gitFolder)
    if (isNew) {
      yield* trying(systemError, () => fs.mkdirSync(dirname(gitFolder), { recursive: true }))
      // Shared, not hard-linked: nothing written in the tree can then reach the checkout's objects.
      const flags = ["--quiet", "--shared", "--no-checkout", "--origin=origin", "--separate-git-dir", gitFolder]
      yield* gitIn(to, env)(["-c", "protocol.file.allow=always", "clone", ...flags, source, target])
    }
    // Named outright, since a run may have pointed the submodule's `.git` at a config of its own.
    const pinned = { ...env, GIT_DIR: gitFolder, GIT_WORK_TREE: target }
    const copy = gitIn(target, pinned)
    yield* copy(["checkout", "--quiet", "--detach", commit])
    if (isNew) {
      const url = yield* Effect.orElseSucceed(original(["config", "remote.origin.url"]), () => undefined)
      yield* copy(url ? ["config", "remote.origin.url", url] : ["remote", "remove", "origin"])
    }
    const nested = yield* bringSubmodules(source, target, pinned)
    brought.push(name, ...nested.map((inner) => join(name, inner)))
  }
  return brought
})
