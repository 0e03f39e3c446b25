import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { digestOf } from "../../domain/digest.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { makePrivateFolder, readTextFile } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import { exclusively } from "../../host/lock.ts"
import { isAlive, makeOwner } from "../../host/owner.ts"
import { type Git, type GitEffect, gitIn } from "../../workspace/git.ts"
import { kanbanPath, rootOf } from "../paths.ts"
import { withoutCredentials } from "../place.ts"
import { commitOf } from "./card-git.ts"

/** This host's copy of a remote repository, so that each of its objects crosses the network once. */
export interface Mirror {
  readonly git: Git
  /** The branch that the remote's HEAD names, or else `HEAD`. */
  readonly defaultBranch: GitEffect<string>
  /** Brings a branch, a tag or a commit up to date, and gives its commit. */
  readonly fetch: (ref: string) => GitEffect<string>
  /** Passes what was fetched on to a clone, where it is `origin/REF`. */
  readonly copyInto: (clone: string, ref: string) => GitEffect<unknown>
  /** Makes a clone with nothing checked out. Its objects are hard links, so it doesn't depend on the mirror. */
  readonly cloneTo: (path: string) => GitEffect<void>
}

const WAIT_MS = 50
const FETCH = ["-c", "gc.autoDetach=false", "fetch", "--quiet", "--update-shallow", "--no-recurse-submodules", "--"]

export const mirrorOf = (home: Home, url: string, env: Env): Mirror => {
  const folder = kanbanPath(home, "mirrors", digestOf(withoutCredentials(url)))
  const [path, holder, leases] = [join(folder, "mirror.git"), join(folder, "holder"), rootOf(home)]
  const git: Git = (args, input) => gitIn(folder, env)([`--git-dir=${path}`, ...args], input)
  // One name for each, since `a` and `a/b` may both have been branches.
  const copyOf = (ref: string): string => `refs/fetched/${digestOf(ref)}`

  const tryToHold = (owner: string): boolean => {
    const last = readTextFile(holder)
    if (last !== undefined && isAlive(leases, last)) return false
    // A git that was killed leaves locks and half-made state.
    if (last !== undefined) fs.rmSync(path, { recursive: true, force: true })
    fs.writeFileSync(holder, owner)
    return true
  }

  const alone = <A>(work: GitEffect<A>): GitEffect<A> =>
    Effect.scoped(
      Effect.gen(function* () {
        const owner = yield* makeOwner(leases)
        const hold = Effect.acquireRelease(
          exclusively(leases, join(folder, "lock"), () => tryToHold(owner)),
          (isHeld) => Effect.sync(() => isHeld && fs.rmSync(holder, { force: true })),
        )
        while (!(yield* hold)) yield* Effect.sleep(WAIT_MS)
        if (!fs.existsSync(join(path, "objects"))) yield* git(["init", "--quiet", "--bare"])
        return yield* work
      }),
    )

  return {
    git,
    defaultBranch: trying(systemError, () => makePrivateFolder(folder)).pipe(
      Effect.zipRight(gitIn(folder, env)(["ls-remote", "--symref", "--", url, "HEAD"])),
      Effect.map((refs) => refs.match(/^ref: refs\/heads\/(\S+)\tHEAD$/m)?.[1] ?? "HEAD"),
    ),
    fetch: (ref) => alone(Effect.zipRight(git([...FETCH, url, `+${ref}:${copyOf(ref)}`]), commitOf(git, copyOf(ref)))),
    copyInto: (clone, ref) => {
      const tracking = `refs/remotes/origin/${ref.replace(/^refs\/heads\//, "")}`
      return gitIn(clone, env)([...FETCH, path, `+${copyOf(ref)}:${tracking}`])
    },
    cloneTo: (clone) =>
      alone(gitIn(folder, env)(["clone", "--quiet", "--no-checkout", "--origin=origin", "--", path, clone])).pipe(
        Effect.zipRight(gitIn(clone, env)(["remote", "set-url", "--", "origin", url])),
        Effect.asVoid,
      ),
  }
}
