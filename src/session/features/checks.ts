import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { badConfig } from "../../domain/failure.ts"
import { services } from "../../domain/services.ts"
import { Workspace } from "../../workspace/workspace.ts"
import type { Feature } from "../toolkit.ts"

/** `--verify`, `--protect` and `--require-change`. */
export const checksFeature: Feature = Effect.gen(function* () {
  const [{ config }, { changes }] = yield* services(Settings, Workspace)
  const { verify = [], protect = [], require_change = false } = config.agent ?? {}
  if (protect.length > 0 && verify.length === 0)
    return yield* badConfig("--protect (agent.protect) needs --verify: it names files that the checks must pass with.")
  if (!changes || (verify.length === 0 && !require_change)) return {}
  return yield* (yield* Effect.promise(() => import("../open-checks.ts"))).openChecks(changes)
})
