import { existsSync } from "node:fs"
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { childEnvironment } from "../../config/secrets.ts"
import { refusal, systemError, trying } from "../../domain/errors.ts"
import type { Home } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import { isAlive } from "../../host/owner.ts"
import type { Processes } from "../../host/processes.ts"
import { printJson, printLines } from "../../sinks/stdio.ts"
import { table } from "../../sinks/style.ts"
import type { GitEffect } from "../../workspace/git.ts"
import { withoutGitLocation } from "../../workspace/git.ts"
import { returnOwnVersions } from "../../workspace/swap.ts"
import { holdsWork } from "../../workspace/worktrees/inspect.ts"
import type { Worktree } from "../../workspace/worktrees/record.ts"
import { listWorktrees } from "../../workspace/worktrees/record.ts"
import { removeWorktree } from "../../workspace/worktrees/remove.ts"
import { defineTask, type Group } from "../command.ts"
import { json, profile } from "../flags.ts"
import { settingsOf } from "../support.ts"

type State = "running" | "gone" | "untouched" | "has work" | "unknown"

const stateOf = (home: Home, tree: Worktree, env: Env): Effect.Effect<State, never, Processes> => {
  if (isAlive(home, tree.owner)) return Effect.succeed("running")
  if (!existsSync(tree.path)) return Effect.succeed("gone")
  // A run that was killed with the original tests in place has its work elsewhere until this is done.
  const mend = trying(systemError, () => returnOwnVersions(home, tree.path))
  return Effect.match(Effect.zipRight(mend, holdsWork(tree, env)), {
    onFailure: () => "unknown",
    onSuccess: (hasWork) => (hasWork ? "has work" : "untouched"),
  })
}

const survey = Effect.fnUntraced(function* (name: string | undefined) {
  const settings = yield* settingsOf(name)
  const { home } = settings
  const env = withoutGitLocation(childEnvironment(settings))
  // The board still names a card's branch, for landing and for its children, even if there is no work on it.
  const remove = (tree: Worktree): GitEffect<void> =>
    removeWorktree(home, tree, env, { keepsBranch: tree.branch.startsWith("hermes/t_") })
  return yield* Effect.forEach(
    yield* trying(refusal, () => listWorktrees(home)),
    (tree) => Effect.map(stateOf(home, tree, env), (state) => ({ tree, state, remove: remove(tree) })),
    { concurrency: 4 },
  )
})

const list = defineTask({
  summary: "List the worktrees that runs have kept",
  flags: { profile, json },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const rows = (yield* survey(flags.profile)).map(({ tree: { path, branch, base, repository }, state }) => ({
      path,
      branch,
      base,
      repository,
      state,
    }))
    if (flags.json) return yield* printJson(rows)
    yield* printLines(
      rows.length
        ? table([["BRANCH", "STATE", "PATH"], ...rows.map(({ branch, state, path }) => [branch, state, path])])
        : ["There are no worktrees."],
    )
  }),
})

const prune = defineTask({
  summary: "Remove the worktrees that are proven to hold no work",
  flags: { profile },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    for (const { tree, state, remove } of yield* survey(flags.profile)) {
      const outcome =
        state === "untouched" || state === "gone"
          ? yield* Effect.match(remove, {
              onSuccess: () => "removed",
              onFailure: ({ message }) => `kept (${message})`,
            })
          : `kept (${state})`
      yield* printLines([`${tree.path}: ${outcome}`])
    }
  }),
})

export const worktree: Group = { list, prune }
