import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { services } from "../../domain/services.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { StoredSession } from "../stored-session.ts"
import type { Feature } from "../toolkit.ts"

export const worktreeFeature: Feature = Effect.gen(function* () {
  const [{ config, home }, { id }, { env, worktree }] = yield* services(Settings, StoredSession, Workspace)
  const checks = config.agent?.verify ?? []
  if (!worktree || checks.length === 0) return {}
  const { litterRecorder } = yield* Effect.promise(() => import("../worktree-litter.ts"))
  return { recorders: [litterRecorder(home, id, env, checks)] }
})
