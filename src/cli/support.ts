import type * as Effect from "effect/Effect"
import { loadSettings, type Settings } from "../config/settings.ts"
import type { InitFailed } from "../domain/failure.ts"
import type { Host } from "../host/host.ts"

export const settingsOf = (profile: string | undefined): Effect.Effect<Settings, InitFailed, Host> =>
  loadSettings({ profile, ignoreUserConfig: false, overrides: [] })
