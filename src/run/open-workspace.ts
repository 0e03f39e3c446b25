import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { childEnvironment } from "../config/secrets.ts"
import type { Env, Settings } from "../config/settings.ts"
import { badConfig, type Failure, InitFailed } from "../domain/failure.ts"
import { type Interrupts, withGrace } from "../domain/interrupts.ts"
import { type ProcessError, Processes, tryFiles } from "../process/processes.ts"
import type { Checkpoints } from "../workspace/checkpoints/recorder.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Worktree } from "../workspace/worktree.ts"
import type { Findings } from "./result.ts"
import type { Session } from "./session.ts"

export interface Workspace {
  readonly cwd: string
  /** What children get. */
  readonly env: Env
  readonly worktree: Worktree | undefined
  readonly checkpoints: Checkpoints | undefined
}

type Note = (findings: Partial<Findings>) => void
type Needs = Processes | Interrupts | Scope.Scope

/** After a signal, a tree that takes longer than this to inspect is simply kept. */
const INSPECTION_GRACE_MS = 1000

export const worktreeFailure = ({ message }: ProcessError): InitFailed =>
  new InitFailed({ reason: "worktree", message: `Can't make a worktree: ${message}.` })

export const checkpointFailure = ({ message }: ProcessError): InitFailed =>
  badConfig(`Can't open the checkpoint store: ${message}.`)

const inWorktree = Effect.fnUntraced(function* (
  settings: Settings,
  session: Session,
  env: Env,
  note: Note,
): Effect.fn.Return<Pick<Workspace, "cwd" | "worktree">, ProcessError, Needs> {
  const { openWorktree, inspectWorktree, removeWorktree } = yield* Effect.promise(
    () => import("../workspace/worktree.ts"),
  )
  const tree = yield* openWorktree(settings.home, session.id, session.folder, env)
  note({ worktree: { path: tree.path, branch: tree.branch, base: tree.base } })
  const close = Effect.gen(function* () {
    yield* (yield* Processes).terminateAll
    const work = yield* withGrace(inspectWorktree(tree, env), INSPECTION_GRACE_MS)
    if (work) note({ changed_files: work.changedFiles })
    if (!work?.isUntouched) return
    yield* removeWorktree(tree, env)
    note({ worktree: undefined })
  })
  yield* Effect.addFinalizer(() => Effect.ignore(close))
  const cwd = join(tree.path, relative(tree.repository, session.folder))
  yield* tryFiles(() => fs.mkdirSync(cwd, { recursive: true }))
  return { cwd, worktree: tree }
})

const withCheckpoints = Effect.fnUntraced(function* (
  settings: Settings,
  sessionId: string,
  cwd: string,
  note: Note,
): Effect.fn.Return<Checkpoints, ProcessError, Needs> {
  const { openCheckpoints } = yield* Effect.promise(() => import("../workspace/checkpoints/recorder.ts"))
  let checkpoints: Checkpoints | undefined
  // Added first so that it runs last, when the checkpoints have seen everything.
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => note({ changed_files: checkpoints?.changedFiles()?.map((path) => relative(cwd, path)) })),
  )
  checkpoints = yield* openCheckpoints(settings, sessionId, cwd)
  return checkpoints
})

export const openWorkspace = Effect.fnUntraced(function* (
  settings: Settings,
  session: Session,
  note: Note,
): Effect.fn.Return<Workspace, Failure, Needs> {
  const inherited = childEnvironment(settings)
  const env = session.usesWorktree ? withoutGitLocation(inherited) : inherited
  const { cwd, worktree } = session.usesWorktree
    ? yield* Effect.mapError(inWorktree(settings, session, env, note), worktreeFailure)
    : { cwd: session.folder, worktree: undefined }
  const checkpoints = settings.config.checkpoints?.enabled
    ? yield* Effect.mapError(withCheckpoints(settings, session.id, cwd, note), checkpointFailure)
    : undefined
  return { cwd, env, worktree, checkpoints }
})
