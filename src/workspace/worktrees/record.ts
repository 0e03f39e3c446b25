import { basename, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { parseJson } from "../../domain/json.ts"
import { isWithin, listFolder, readTextFile, writeAtomically } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { storePath } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import type { GitEffect } from "../git.ts"
import { gitIn } from "../git.ts"

/**
 * Stored in the home as `worktrees/ID.json`, where ID is the last part of the tree's path.
 * The digests are of sizes and times, taken when the tree was known to hold no work.
 */
const Worktree = Schema.Struct({
  version: Schema.Literal(1),
  path: Schema.String,
  repository: Schema.String,
  branch: Schema.String,
  base: Schema.String,
  /** What is in the tree besides the commit, and is nobody's work: what we brought, and what a check left. */
  included: Schema.Array(Schema.String),
  includedDigest: Schema.String,
  /** Dependency folders that are yet to be copied, or half copied. */
  pending: Schema.optional(Schema.Array(Schema.String)),
  submoduleDigest: Schema.optional(Schema.String),
  owner: Schema.String,
})
export type Worktree = typeof Worktree.Type

export const isPending = ({ path: top, pending = [] }: Worktree, path: string): boolean =>
  pending.some((name) => isWithin(join(top, name), path))

export const worktreeRecord = (home: Home, id: string): string => storePath(home, "worktrees", `${id}.json`)

export const readWorktree = (home: Home, id: string): Worktree | undefined => {
  const stored = parseJson(readTextFile(worktreeRecord(home, id)) ?? "")
  return Schema.is(Worktree)(stored) ? stored : undefined
}

export const saveWorktree = (home: Home, tree: Worktree): Effect.Effect<Worktree, SystemError> =>
  trying(systemError, () => {
    writeAtomically(worktreeRecord(home, basename(tree.path)), JSON.stringify(tree))
    return tree
  })

export const listWorktrees = (home: Home): Array<Worktree> =>
  listFolder(storePath(home, "worktrees")).flatMap((name) =>
    name.endsWith(".json") ? (readWorktree(home, basename(name, ".json")) ?? []) : [],
  )

/** What git keeps for this tree alone. Found from the repository's side: the tree's `.git` file is a run's to change. */
export const ownGitFolder = (tree: Pick<Worktree, "path" | "repository">, env: Env): GitEffect<string> =>
  Effect.flatMap(gitIn(tree.repository, env)(["rev-parse", "--git-common-dir"]), (common) =>
    trying(systemError, () => {
      const all = resolve(tree.repository, common, "worktrees")
      const own = listFolder(all)
        .map((name) => join(all, name))
        .find(
          (folder) => resolve(folder, readTextFile(join(folder, "gitdir"))?.trim() ?? "") === join(tree.path, ".git"),
        )
      if (!own) throw new Error(`${tree.path} is no longer a worktree of ${tree.repository}`)
      return own
    }),
  )
