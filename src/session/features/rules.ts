import * as Effect from "effect/Effect"
import type { Feature } from "../toolkit.ts"

export const rulesFeature: Feature = Effect.succeed({})
