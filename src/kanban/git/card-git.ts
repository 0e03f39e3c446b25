import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import { type Git, type GitEffect, gitIn, splitNul } from "../../workspace/git.ts"
import type { CardSettings } from "../card-settings.ts"

const withGitConfig = (env: Env, key: string, value: string): Env => {
  const at = Number(env.GIT_CONFIG_COUNT ?? 0)
  return { ...env, GIT_CONFIG_COUNT: String(at + 1), [`GIT_CONFIG_KEY_${at}`]: key, [`GIT_CONFIG_VALUE_${at}`]: value }
}

/** The environment of the git that works for a card. Its messages are read, so they are not translated. */
export const gitEnvOf = ({ env, runsHooks }: CardSettings): Env => {
  const plain = { ...env, LANGUAGE: "en" }
  return runsHooks ? plain : withGitConfig(plain, "core.hooksPath", "/dev/null")
}

/** A working tree in which a card's work is done, or landed. */
export interface Checkout {
  readonly root: string
  /** Its own HEAD, index and record of operations. */
  readonly gitFolder: string
  readonly env: Env
  /** It can commit even where nobody has told git who they are. */
  readonly git: Git
}

const STAND_IN = ["-c", "user.name=hermes-headless", "-c", "user.email=hermes-headless@localhost"]

export const checkoutAt = (root: string, env: Env): GitEffect<Checkout> =>
  Effect.gen(function* () {
    const git = gitIn(root, env)
    const hasAuthor = yield* Effect.isSuccess(git(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]))
    // Named outright: were the tree's own `.git` gone, git would find a repository above it.
    const gitFolder = yield* git(["--git-dir=.git", "rev-parse", "--absolute-git-dir"])
    return { root, gitFolder, env, git: (args, input) => git(hasAuthor ? args : [...STAND_IN, ...args], input) }
  })

export const commitOf = (git: Git, revision: string): GitEffect<string> =>
  git(["rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`])

export const findCommit = (git: Git, revision: string): Effect.Effect<string | undefined, never, Processes> =>
  Effect.orElseSucceed(commitOf(git, revision), () => undefined)

export const contains = (git: Git, tip: string, commit: string): GitEffect<boolean> =>
  Effect.map(git(["rev-list", "--max-count=1", commit, `^${tip}`, "--"]), (beyond) => beyond === "")

export const currentBranch = (git: Git): Effect.Effect<string | undefined, never, Processes> =>
  Effect.orElseSucceed(git(["branch", "--show-current"]), () => "").pipe(Effect.map((name) => name || undefined))

export const isMerging = ({ gitFolder }: Checkout): boolean => fs.existsSync(join(gitFolder, "MERGE_HEAD"))

export const untrackedFiles = (git: Git): GitEffect<Array<string>> =>
  Effect.map(git(["ls-files", "--others", "--exclude-standard", "-z"]), splitNul)

const NAMES_SHOWN = 10

export const listed = (names: ReadonlyArray<string>): string =>
  names.slice(0, NAMES_SHOWN).join(", ") + (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "")
