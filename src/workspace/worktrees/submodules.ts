import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import { gitIn } from "../git.ts"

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
 * Checks out the submodules of `to` from those of the checkout `from`, with no network, and gives their paths from
 * `to`, nested ones too. One that the checkout lacks, or lacks the commit of, stays empty.
 */
export const bringSubmodules = Effect.fnUntraced(function* (
  from: string,
  to: string,
  env: Env,
): Effect.fn.Return<Array<string>, SystemError, Processes> {
  const brought: Array<string> = []
  const git = gitIn(to, env)
  for (const { name, commit } of yield* listSubmodules(to, env)) {
    const [source, target] = [join(from, name), join(to, name)]
    const [original, copy] = [gitIn(source, env), gitIn(target, env)]
    if (!fs.existsSync(join(source, ".git"))) continue
    if (!(yield* Effect.isSuccess(original(["cat-file", "-e", commit])))) continue
    const gitFolder = resolve(to, yield* git(["rev-parse", "--git-path", `modules/${name}`]))
    yield* trying(systemError, () => fs.mkdirSync(dirname(gitFolder), { recursive: true }))
    // Shared, not hard-linked: nothing written in the tree can then reach the checkout's objects.
    const clone = ["clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--separate-git-dir", gitFolder]
    yield* git(["-c", "protocol.file.allow=always", ...clone, source, target])
    yield* copy(["checkout", "--quiet", "--detach", commit])
    const url = yield* Effect.orElseSucceed(original(["config", "remote.origin.url"]), () => undefined)
    yield* copy(url ? ["config", "remote.origin.url", url] : ["remote", "remove", "origin"])
    const nested = yield* bringSubmodules(source, target, env)
    brought.push(name, ...nested.map((inner) => join(name, inner)))
  }
  return brought
})
