import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"

const makeWritable = (folder: string): void => {
  fs.chmodSync(folder, 0o700)
  for (const entry of fs.readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) makeWritable(join(folder, entry.name))
}

/** Removes a folder of ours, even if something made parts of it read-only, as Go does with its modules. */
export const removeTree = (folder: string): Effect.Effect<void, SystemError> => {
  const remove = trying(systemError, () => fs.rmSync(folder, { recursive: true, force: true }))
  return Effect.orElse(remove, () =>
    Effect.zipRight(
      trying(systemError, () => makeWritable(folder)),
      remove,
    ),
  )
}
