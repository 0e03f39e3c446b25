import * as Effect from "effect/Effect"
import type { Feature } from "../toolkit.ts"

export const changesFeature: Feature = Effect.succeed({})
