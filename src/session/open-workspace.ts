import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { childEnvironment } from "../config/secrets.ts"
import { Settings } from "../config/settings.ts"
import { learn } from "../domain/events.ts"
import { Processes } from "../host/processes.ts"
import { Workspace } from "../workspace/workspace.ts"
import { StoredSession } from "./stored-session.ts"

export const workspaceLayer = Layer.scoped(
  Workspace,
  Effect.gen(function* () {
    const [settings, { folder, usesWorktree }, processes] = yield* Effect.all([Settings, StoredSession, Processes])
    const env = childEnvironment(settings)
    const place = usesWorktree
      ? yield* (yield* Effect.promise(() => import("./open-worktree.ts"))).enterWorktree(env)
      : { cwd: folder, env, worktree: undefined }
    const workspace: Workspace = { ...place, reportChanges: Effect.void, diff: Effect.succeed(undefined) }
    yield* learn({ cwd: place.cwd })
    // Finalizers run last to first: the processes end, then the changes are reported, then the worktree is inspected.
    yield* Effect.addFinalizer(() => workspace.reportChanges)
    yield* Effect.addFinalizer(() => processes.terminateAll)
    return workspace
  }),
)
