import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { services } from "../../domain/services.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { StoredSession } from "../stored-session.ts"
import type { Feature } from "../toolkit.ts"

export const worktreeFeature: Feature = Effect.gen(function* () {
  const [{ config, home }, { id }, { env, worktree }] = yield* services(Settings, StoredSession, Workspace)
  if (!worktree) return {}
  const [{ awaitDependencies }, { litterRecorder }] = yield* Effect.promise(() =>
    Promise.all([import("../open-worktree.ts"), import("../worktree-litter.ts")]),
  )
  const checks = config.agent?.verify ?? []
  return {
    recorders: [
      ...(worktree.pending ? [yield* awaitDependencies(home, worktree, env)] : []),
      ...(checks.length > 0 ? [litterRecorder(home, id, env, checks)] : []),
    ],
  }
})
