import * as Effect from "effect/Effect"
import { Masker } from "../../config/mask.ts"
import { Settings } from "../../config/settings.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { services } from "../../domain/services.ts"
import { readTextFile, writeAtomically } from "../../host/files.ts"
import { storePath } from "../../host/home.ts"

const KEPT_LINES = 500

/** What the arrow keys bring back, in this session and later ones. */
export interface TypedHistory {
  /** Newest first. */
  readonly lines: ReadonlyArray<string>
  readonly add: (message: string) => Effect.Effect<void>
}

/** It is a convenience, so a file that can't be read or written is no reason to stop. */
export const openTypedHistory: Effect.Effect<TypedHistory, never, Settings | Masker> = Effect.gen(function* () {
  const [{ home }, masker] = yield* services(Settings, Masker)
  const path = storePath(home, "typed.txt")
  const read = (): Array<string> => (readTextFile(path) ?? "").split("\n").filter(Boolean)
  const lines = yield* Effect.orElseSucceed(trying(systemError, read), (): Array<string> => [])
  const add = (message: string): void => {
    // A line editor can't bring back several lines.
    if (message.includes("\n") || message === lines[0]) return
    lines.unshift(message)
    writeAtomically(path, `${[masker.text(message), ...read()].slice(0, KEPT_LINES).join("\n")}\n`, 0o600)
  }
  return { lines, add: (message) => Effect.ignore(trying(systemError, () => add(message))) }
})
