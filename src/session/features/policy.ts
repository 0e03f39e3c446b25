import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { services } from "../../domain/services.ts"
import { makePolicy } from "../../tools/policy/policy.ts"
import { denialGate } from "../../turn/gates/gate.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { SessionOptions } from "../options.ts"
import { StoredSession } from "../stored-session.ts"
import type { Feature } from "../toolkit.ts"

export const policyFeature: Feature = Effect.gen(function* () {
  const [{ yolo = false, approve }, settings, { cwd, env, worktree, changes }] = yield* services(
    SessionOptions,
    Settings,
    Workspace,
  )
  const { earlierDenials } = yield* StoredSession
  return {
    guards: [makePolicy({ settings, cwd, env, worktree: worktree?.path, changes, yolo, approve })],
    gates: settings.config.agent?.fail_on_denial ? [denialGate(earlierDenials)] : [],
  }
})
