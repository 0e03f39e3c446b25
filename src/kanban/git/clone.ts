import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { randomHex } from "../../domain/random.ts"
import { makePrivateFolder, readTextFile } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import { removeTree } from "../../host/remove-tree.ts"
import { type GitEffect, gitIn } from "../../workspace/git.ts"
import { returnOwnVersions } from "../../workspace/swap.ts"
import { makeWorktreeRoot } from "../../workspace/worktrees/root.ts"
import type { Place } from "../place.ts"
import { type Checkout, checkoutAt, contains, gitEnvOf, untrackedFiles } from "./card-git.ts"
import type { CardTree, TreeRequest } from "./card-tree.ts"
import { leftoversOf } from "./commit.ts"
import { type Mirror, mirrorOf } from "./mirror.ts"
import { innerRepositories, workLeftAside } from "./obstacles.ts"

/** Makes a clone with `ref` checked out, as `branch`. */
export const cloneAt = (mirror: Mirror, path: string, ref: string, branch: string, env: Env): GitEffect<Checkout> =>
  Effect.gen(function* () {
    const git = gitIn(path, env)
    const commit = yield* mirror.fetch(ref)
    yield* mirror.cloneTo(path)
    yield* mirror.copyInto(path, ref)
    yield* git(["-c", "core.logAllRefUpdates=true", "checkout", "--quiet", "--no-track", "-b", branch, commit, "--"])
    // A submodule that this host may not read stays empty, which matters only to a check that needs it.
    if (fs.existsSync(join(path, ".gitmodules")))
      yield* Effect.ignore(git(["submodule", "update", "--init", "--recursive"]))
    return yield* checkoutAt(path, env)
  })

/** Whether deleting a clone would lose nothing. One that can't be read is not known to be so. */
export const isAllPushed = (path: string, env: Env): Effect.Effect<boolean, never, Processes> =>
  Effect.gen(function* () {
    const checkout = yield* checkoutAt(path, env)
    const { git } = checkout
    const leftovers = yield* trying(systemError, () => leftoversOf(checkout))
    const unsaved = [
      ...(yield* untrackedFiles(git)).filter((name) => !leftovers.has(name)),
      yield* git(["status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty"]),
      yield* git([
        "rev-list",
        "--max-count=1",
        "HEAD",
        "--branches",
        "--glob=refs/stas[h]",
        "--not",
        "--remotes",
        "--",
      ]),
      ...(yield* innerRepositories(checkout, "HEAD", [])),
      ...(yield* workLeftAside(checkout, "HEAD")),
    ]
    return !unsaved.some(Boolean)
  }).pipe(Effect.orElseSucceed(() => false))

/** Never by force. Where hooks are off, the upload that Git LFS's hook would make is made here. */
export const push = ({ git, gitFolder }: Checkout, commit: string, branch: string): GitEffect<void> =>
  Effect.gen(function* () {
    if (fs.existsSync(join(gitFolder, "lfs", "objects"))) yield* git(["lfs", "push", "origin", commit])
    yield* git(["push", "--quiet", "--no-follow-tags", "origin", `${commit}:refs/heads/${branch}`])
  })

export const isRejectedAsStale = ({ message }: { readonly message: string }): boolean =>
  /\((fetch first|non-fast-forward)\)|cannot lock ref/.test(message)

/** The card's clone of a remote repository. */
export const openCardClone = ({
  attempt,
  place,
  card,
}: TreeRequest<Extract<Place, { kind: "git" }>>): GitEffect<CardTree> =>
  Effect.gen(function* () {
    const env = gitEnvOf(card)
    const mirror = mirrorOf(card.settings.home, place.url, env)
    const base = attempt.base ?? place.ref ?? (yield* mirror.defaultBranch)
    const folder = join(yield* makeWorktreeRoot(card.settings), attempt.id)
    const [path, atRest, branch] = [join(folder, "clone"), join(folder, "at-rest"), `hermes/${attempt.id}`]

    // A git that is killed leaves locks and half-made state, and another host may have gone on with the card. So a
    // clone serves again only if it was left in good order, with the branch that the card still has.
    const leftWith = yield* trying(systemError, () => {
      makePrivateFolder(folder)
      const note = readTextFile(atRest)
      fs.rmSync(atRest, { force: true })
      return note
    })
    yield* trying(systemError, () => returnOwnVersions(card.settings.home, path))
    const ownTip = attempt.branch === null ? undefined : yield* mirror.fetch(attempt.branch)
    const isReusable =
      leftWith === (attempt.branch ?? "") &&
      (yield* Effect.orElseSucceed(contains(gitIn(path, env), "HEAD", ownTip ?? "HEAD"), () => false))
    if (!isReusable && fs.existsSync(path)) {
      if (yield* isAllPushed(path, env)) yield* removeTree(path)
      else yield* trying(systemError, () => fs.renameSync(path, `${path}-unfinished-${randomHex(8)}`))
    }
    const checkout = yield* isReusable
      ? checkoutAt(path, env)
      : cloneAt(mirror, path, attempt.branch ?? base, branch, env)

    const fetch = (ref: string): GitEffect<string> => Effect.tap(mirror.fetch(ref), mirror.copyInto(path, ref))
    const pushTo = (name: string): GitEffect<string> => Effect.as(push(checkout, "HEAD", name), name)
    return {
      ...checkout,
      cwd: path,
      branch,
      base,
      brought: [],
      envFor: Effect.succeed,
      baseTip: fetch(base),
      tipOf: (parent) => fetch(parent.branch),
      // A host that was given up for lost may have pushed there, with work that the board never accepted.
      publish: Effect.catchIf(pushTo(attempt.branch ?? branch), isRejectedAsStale, () =>
        pushTo(`${branch}-${attempt.run}-${randomHex(4)}`),
      ),
      published: attempt.branch ?? undefined,
      leave: (published) => trying(systemError, () => fs.writeFileSync(atRest, published ?? "")),
    }
  })
