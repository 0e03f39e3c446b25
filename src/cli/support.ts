import * as Effect from "effect/Effect"
import { loadSettings, type Settings } from "../config/settings.ts"
import { Refused, UsageError } from "../domain/command-error.ts"
import { type InitFailed, messageOf } from "../domain/failure.ts"

export const settingsOf = (profile: string | undefined): Effect.Effect<Settings, InitFailed> =>
  loadSettings({ profile, ignoreUserConfig: false, overrides: [] })

/** Turns what an operation throws into a refusal. */
export const attempt = <A>(operation: () => A): Effect.Effect<A, Refused> =>
  Effect.try({ try: operation, catch: (error) => new Refused({ message: messageOf(error) }) })

/** Turns what an operation throws into a usage error. */
export const tryUsage = <A>(operation: () => A): Effect.Effect<A, UsageError> =>
  Effect.try({ try: operation, catch: (error) => new UsageError({ message: messageOf(error) }) })
