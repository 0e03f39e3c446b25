import type * as Effect from "effect/Effect"
import type { NamedFile } from "../config/named-files.ts"
import { loadSettings, type Settings } from "../config/settings.ts"
import type { InitFailed } from "../domain/failure.ts"
import type { Host } from "../host/host.ts"

/** For a command that only reads or tidies up. */
export const settingsOf = (
  profile: string | undefined,
  files?: ReadonlyArray<NamedFile>,
): Effect.Effect<Settings, InitFailed, Host> =>
  loadSettings({ profile, ignoreUserConfig: false, overrides: [], files, startsNoRun: true })
