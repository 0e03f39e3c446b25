import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { verifyGate } from "../../turn/gates/verify.ts"
import type { Feature } from "../toolkit.ts"
import { toolContext } from "../toolkit.ts"

export const checksFeature: Feature = Effect.map(Effect.all([Settings, toolContext]), ([{ config }, context]) => ({
  gates: (config.agent?.verify ?? []).map((command) => verifyGate(command, context)),
}))
