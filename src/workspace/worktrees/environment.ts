import * as fs from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { isWithin, realPath, writeAtomically } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { GitEffect } from "../git.ts"
import { gitIn, withoutGitLocation } from "../git.ts"
import type { Move } from "./copy.ts"
import { moved } from "./copy.ts"
import { refuseIfAstray } from "./python/astray.ts"
import { siteCustomize } from "./python/redirect.ts"
import type { StandIn } from "./python/stand-in.ts"
import { makeStandIn } from "./python/stand-in.ts"
import type { Worktree } from "./record.ts"
import { isPending, ownGitFolder } from "./record.ts"

/** Variables that tell a toolchain where the project, or a part of it, is. */
const PLACE_VARIABLE =
  /^(PATH|VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|(PYTHON|MYPY|NODE_|CLASS|LD_LIBRARY_)PATH|BUNDLE_(GEMFILE|PATH)|RUBYLIB|PERL5LIB|GOWORK|GITHUB_WORKSPACE|CI_PROJECT_DIR)$/

const inFront = (folder: string, list: string | undefined): string => [folder, list].filter(Boolean).join(delimiter)

const withPlacesMoved = (env: Env, tree: Worktree, move: Move): Env => {
  const inTree = (path: string): string => {
    const counterpart = isAbsolute(path) ? moved(realPath(path), move) : ""
    return isWithin(tree.path, counterpart) && (isPending(tree, counterpart) || fs.existsSync(counterpart))
      ? counterpart
      : path
  }
  const places = Object.entries(env).flatMap(([name, value]) =>
    value && PLACE_VARIABLE.test(name) ? [[name, value.split(delimiter).map(inTree).join(delimiter)] as const] : [],
  )
  return { ...env, ...Object.fromEntries(places) }
}

const withStandIn = (env: Env, { folder, prefix }: StandIn): Env => {
  const naming = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].filter((name) => realPath(env[name] || "/") === prefix)
  const PATH = inFront(join(folder, "bin"), env.PATH)
  return { ...env, ...Object.fromEntries(naming.map((name) => [name, folder])), PATH }
}

export interface Checks {
  readonly commands: ReadonlyArray<string>
  /** The folder of the checkout in whose counterpart they run. */
  readonly folder: string
}

/**
 * `env` for commands in the tree: what it says of the checkout, it says of the tree instead. Fails if one of `checks`
 * would test the checkout all the same.
 */
export const worktreeEnvironment = (tree: Worktree, env: Env, checks?: Checks): GitEffect<Env> =>
  Effect.gen(function* () {
    const move = { from: tree.repository, to: tree.path }
    const gitEnv = withoutGitLocation(env)
    const python = join(yield* ownGitFolder(tree, gitEnv), "python")
    const hasPython = (yield* gitIn(tree.repository, gitEnv)(["ls-files", "*.py", "*pyproject.toml"])) !== ""
    const standIn = hasPython ? yield* makeStandIn(python, move, env) : undefined
    return yield* trying(systemError, () => {
      const inTree = withPlacesMoved(standIn ? withStandIn(env, standIn) : env, tree, move)
      if (hasPython && checks)
        for (const check of checks.commands) refuseIfAstray(check, tree.repository, checks.folder, inTree)
      writeAtomically(join(python, "sitecustomize.py"), siteCustomize(move))
      return { ...inTree, PYTHONPATH: inFront(python, inTree.PYTHONPATH) }
    })
  })
