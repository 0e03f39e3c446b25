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
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Workspace } from "../workspace/workspace.ts"
import { worktreeEnvironment } from "../workspace/worktrees/environment.ts"
import { holdsWork } from "../workspace/worktrees/inspect.ts"
import { findBase, openWorktree } from "../workspace/worktrees/open.ts"
import { readWorktree } from "../workspace/worktrees/record.ts"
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
  const { home } = settings
  const env = withoutGitLocation(inherited)
  const tree = yield* openWorktree({ home, root: yield* makeWorktreeRoot(settings), id, owner, folder, env })
  yield* learn({ worktree: { path: tree.path, branch: tree.branch, base: tree.base } })
  const close = Effect.gen(function* () {
    const latest = yield* trying(systemError, () => readWorktree(home, id) ?? tree)
    if ((yield* withGrace(holdsWork(latest, env), INSPECTION_GRACE_MS)) !== false) return
    yield* removeWorktree(home, tree, env)
    yield* learn({ worktree: undefined })
  })
  yield* Effect.addFinalizer(() => Effect.ignore(close))
  const cwd = join(tree.path, relative(tree.repository, folder))
  yield* trying(systemError, () => fs.mkdirSync(cwd, { recursive: true }))
  const checks = { commands: settings.config.agent?.verify ?? [], folder }
  return { cwd, env: yield* worktreeEnvironment(tree, env, checks), worktree: tree }
}, Effect.mapError(worktreeFailure))

/** For `doctor`: what a worktree would start from, without making one. */
export const probeWorktree = (folder: string, env: Env): Effect.Effect<string, InitFailed, Settings | Processes> =>
  Effect.mapBoth(findBase(folder, withoutGitLocation(env)), {
    onFailure: worktreeFailure,
    onSuccess: ({ base }) => `starts from ${base}`,
  })
