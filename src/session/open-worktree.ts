import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Settings } from "../config/settings.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import { withGrace } from "../domain/cancellation.ts"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import { learn } from "../domain/events.ts"
import { InitFailed } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import { realPath } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import type { ToolMiddleware } from "../tools/tool.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Workspace } from "../workspace/workspace.ts"
import { worktreeEnvironment } from "../workspace/worktrees/environment.ts"
import { bringPending } from "../workspace/worktrees/furnish.ts"
import { holdsWork } from "../workspace/worktrees/inspect.ts"
import { beginWorktree, findBase } from "../workspace/worktrees/open.ts"
import type { Worktree } from "../workspace/worktrees/record.ts"
import { isPending, readWorktree } from "../workspace/worktrees/record.ts"
import { removeWorktree } from "../workspace/worktrees/remove.ts"
import { makeWorktreeRoot } from "../workspace/worktrees/root.ts"
import { StoredSession } from "./stored-session.ts"

/** After a signal, a tree that takes longer than this to inspect is simply kept. */
const INSPECTION_GRACE_MS = 1000

const worktreeFailure = ({ message }: SystemError): InitFailed =>
  new InitFailed({ reason: "worktree", message: `Can't make a worktree: ${message}.` })

/** The session's worktree, which is removed with the scope if it is untouched. */
export const enterWorktree = Effect.fnUntraced(function* (
  inherited: Env,
): Effect.fn.Return<
  Pick<Workspace, "cwd" | "env" | "worktree">,
  SystemError,
  Settings | StoredSession | Processes | Events | Cancellation | Scope.Scope
> {
  const [settings, { id, owner, folder }] = yield* services(Settings, StoredSession)
  const { home, config } = settings
  const env = withoutGitLocation(inherited)
  const tree = yield* beginWorktree({ home, root: yield* makeWorktreeRoot(settings), id, owner, folder, env })
  yield* learn({ worktree: { path: tree.path, branch: tree.branch, base: tree.base } })
  const close = Effect.gen(function* () {
    const latest = yield* trying(systemError, () => readWorktree(home, id) ?? tree)
    if ((yield* withGrace(holdsWork(latest, env), INSPECTION_GRACE_MS)) !== false)
      return yield* Effect.asVoid(withGrace(bringPending(home, latest, env), 0))
    yield* removeWorktree(home, latest, env)
    yield* learn({ worktree: undefined })
  })
  yield* Effect.addFinalizer(() => Effect.ignore(close))
  const cwd = join(tree.path, relative(tree.repository, folder))
  const checks = { commands: config.agent?.verify ?? [], folder }
  // Hooks and MCP servers start before any tool is called. Otherwise the worktree feature brings what is pending.
  const startsPrograms = Object.keys({ ...config.hooks, ...config.mcp_servers }).length > 0
  const worktree = startsPrograms || isPending(tree, cwd) ? yield* bringPending(home, tree, env) : tree
  yield* trying(systemError, () => fs.mkdirSync(cwd, { recursive: true }))
  return { cwd, env: yield* worktreeEnvironment(worktree, env, checks), worktree }
}, Effect.mapError(worktreeFailure))

/** Copies the pending folders while the model thinks and reads. A call that could tell waits for them. */
export const awaitDependencies = Effect.fnUntraced(function* (
  home: Home,
  begun: Worktree,
  env: Env,
): Effect.fn.Return<ToolMiddleware, never, Processes | Scope.Scope> {
  let tree = begun
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  // A cancelled turn ends every process, the copying too, so a call that finds it unfinished tries again.
  const finish = oneAtATime(
    Effect.gen(function* () {
      tree = yield* bringPending(home, tree, env)
    }),
  )
  yield* Effect.forkScoped(Effect.interruptible(Effect.ignore(finish)))
  return ({ action }, next) =>
    action._tag === "Inert" || (action._tag === "Read" && !isPending(tree, realPath(action.path)))
      ? next
      : Effect.zipRight(Effect.mapError(finish, worktreeFailure), next)
})

/** For `doctor`: what a worktree would start from, without making one. */
export const probeWorktree = (folder: string, env: Env): Effect.Effect<string, InitFailed, Settings | Processes> =>
  Effect.mapBoth(findBase(folder, withoutGitLocation(env)), {
    onFailure: worktreeFailure,
    onSuccess: ({ base }) => `starts from ${base}`,
  })
