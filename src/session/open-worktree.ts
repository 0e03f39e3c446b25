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
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Workspace } from "../workspace/workspace.ts"
import { findBase, inspectWorktree, openWorktree, removeWorktree } from "../workspace/worktree.ts"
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
  const [{ home }, { id, owner, folder }] = yield* Effect.all([Settings, StoredSession])
  const env = withoutGitLocation(inherited)
  const tree = yield* openWorktree(home, id, owner, folder, env)
  yield* learn({ worktree: { path: tree.path, branch: tree.branch, base: tree.base } })
  const close = Effect.gen(function* () {
    const work = yield* withGrace(inspectWorktree(tree, env), INSPECTION_GRACE_MS)
    if (work) yield* learn({ changed_files: work.changedFiles })
    if (!work?.isUntouched) return
    yield* removeWorktree(tree, env)
    yield* learn({ worktree: undefined })
  })
  yield* Effect.addFinalizer(() => Effect.ignore(close))
  const cwd = join(tree.path, relative(tree.repository, folder))
  yield* trying(systemError, () => fs.mkdirSync(cwd, { recursive: true }))
  return { cwd, env, worktree: tree }
}, Effect.mapError(worktreeFailure))

/** For `doctor`: what a worktree would start from, without making one. */
export const probeWorktree = (folder: string, env: Env): Effect.Effect<string, InitFailed, Settings | Processes> =>
  Effect.mapBoth(findBase(folder, withoutGitLocation(env)), {
    onFailure: worktreeFailure,
    onSuccess: ({ base }) => `starts from ${base}`,
  })
