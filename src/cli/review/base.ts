import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { SystemError } from "../../domain/errors.ts"
import type { InitFailed } from "../../domain/failure.ts"
import { badConfig } from "../../domain/failure.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { Git } from "../../workspace/git.ts"

export interface Base {
  readonly name: string
  /** Its newest commit, whose rules apply. A change can pick its merge base, but not this. */
  readonly tip: string
  readonly mergeBase: string
}

const USUAL_BASES = ["origin/HEAD", "origin/main", "origin/master", "main", "master"]
const FULL_HISTORY = "In GitHub Actions, give actions/checkout `fetch-depth: 0`; in GitLab CI, set `GIT_DEPTH: 0`."

/** The target of the pull request or merge request that the job is for. */
const targetIn = (env: Env): string | undefined => {
  const branch = env.GITHUB_BASE_REF || env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME
  return branch ? `origin/${branch}` : undefined
}

const fetchCommand = (name: string, isShallow: boolean): string => {
  const branch = name.replace(/^(refs\/(heads|remotes)\/)?(origin\/)?/, "")
  const what = /^[0-9a-f]{40,}$/.test(name) ? ` ${name}` : ` +refs/heads/${branch}:refs/remotes/origin/${branch}`
  // A name such as HEAD~3 needs more of the history, and no other branch.
  return `git fetch${isShallow ? " --unshallow" : ""} origin${/^HEAD|[~^]/.test(branch) ? "" : what}`
}

export const findBase = Effect.fnUntraced(function* (
  git: Git,
  asked: string | undefined,
  env: Env,
): Effect.fn.Return<Base, InitFailed | SystemError, Processes> {
  const named = asked ?? targetIn(env)
  const isShallow = (yield* git(["rev-parse", "--is-shallow-repository"])) === "true"
  const advice = (name: string): string => `Fetch it with \`${fetchCommand(name, isShallow)}\`. ${FULL_HISTORY}`

  for (const name of named === undefined ? USUAL_BASES : [named, `origin/${named}`]) {
    const tip = yield* Effect.option(git(["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]))
    if (Option.isNone(tip)) continue
    const mergeBase = yield* Effect.mapError(git(["merge-base", tip.value, "HEAD"]), () =>
      badConfig(
        isShallow
          ? `This clone is too shallow to have the history that HEAD shares with ${name}. ${advice(name)}`
          : `HEAD shares no history with ${name}. Name another base with --base.`,
      ),
    )
    return { name, tip: tip.value, mergeBase }
  }
  const clone = isShallow ? "This shallow clone" : "This repository"
  return yield* badConfig(
    named === undefined
      ? `${clone} has no main or master branch to compare with. Name the base with --base. ${isShallow ? advice("main") : ""}`.trim()
      : `${clone} has no "${named}" to compare with. ${advice(named)}`,
  )
})
