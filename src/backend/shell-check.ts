import * as fs from "node:fs"
import { delimiter, resolve } from "node:path"
import type * as Effect from "effect/Effect"
import { trying } from "../domain/errors.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import type { Env } from "../host/host.ts"

/** Where programs are looked for when there is no PATH. */
const DEFAULT_PATH = "/usr/bin:/bin"

const isProgram = (path: string): boolean => {
  try {
    const stats = fs.statSync(path, { throwIfNoEntry: false })
    return stats?.isFile() === true && (stats.mode & 0o111) !== 0
  } catch {
    return false
  }
}

/** Fails if no command could run. It starts no process, since every run with a terminal passes through here. */
export const checkShell = ({ PATH = DEFAULT_PATH }: Env, tempFolder: string): Effect.Effect<void, InitFailed> =>
  PATH.split(delimiter).some((folder) => isProgram(resolve("/", folder, "bash")))
    ? trying(
        (problem) =>
          badConfig(
            `No command can run: the temp folder can't be used (${problem}). Set TMPDIR to a folder that can be written.`,
          ),
        () => fs.accessSync(`${tempFolder}/`, fs.constants.W_OK | fs.constants.X_OK),
      )
    : badConfig("No command can run: there is no bash on PATH. Install it, or leave the terminal out with -t file.")
