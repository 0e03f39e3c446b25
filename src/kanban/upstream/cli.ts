import * as fs from "node:fs"
import { basename, delimiter, join } from "node:path"
import * as Effect from "effect/Effect"
import { SystemError } from "../../domain/errors.ts"
import { badConfig, type InitFailed } from "../../domain/failure.ts"
import { execOk } from "../../host/exec.ts"
import { realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { Processes } from "../../host/processes.ts"

type Flags = Readonly<Record<string, string | number | boolean | ReadonlyArray<string> | undefined>>

/** Runs `hermes kanban VERB` of Hermes Agent, and gives what it printed. Its database is never touched from here. */
export type UpstreamCli = (
  verb: string,
  words: ReadonlyArray<string>,
  flags?: Flags,
) => Effect.Effect<string, SystemError>

const TIMEOUT_SECONDS = 120

const isAnotherProgram = (path: string): boolean => {
  try {
    fs.accessSync(path, fs.constants.X_OK)
    return fs.statSync(path).isFile() && basename(realPath(path)) !== basename(realPath(process.argv[1] ?? ""))
  } catch {
    return false
  }
}

/** Text that starts with a dash must not reach Python's argparse as a flag. */
const argsOf = (words: ReadonlyArray<string>, flags: Flags): Array<string> => {
  const options = Object.entries(flags).flatMap(([name, given]) =>
    [given ?? []].flat().flatMap((value) => {
      if (typeof value === "boolean") return value ? [`--${name}`] : []
      return String(value).startsWith("-") ? [`--${name}=${value}`] : [`--${name}`, String(value)]
    }),
  )
  return words.some((word) => word.startsWith("-")) ? [...options, "--", ...words] : [...words, ...options]
}

export const findUpstreamCli = Effect.fnUntraced(function* (
  named: string | undefined,
  env: Env,
  mask: (text: string) => string,
): Effect.fn.Return<UpstreamCli, InitFailed, Processes> {
  const processes = yield* Processes
  const name = named || "hermes"
  const candidates = name.includes("/")
    ? [realPath(name)]
    : (env.PATH ?? "").split(delimiter).map((folder) => join(folder, name))
  const command = candidates.find(isAnotherProgram)
  if (command === undefined)
    return yield* badConfig(
      "A worker reports through Hermes Agent's own command, which was not found. Set HERMES_UPSTREAM_BIN to its path.",
    )
  // Not run in the workspace, which upstream deletes when the card is completed.
  return (verb, words, flags = {}) =>
    execOk({ command, args: ["kanban", verb, ...argsOf(words, flags).map(mask)], cwd: "/", env }).pipe(
      Effect.timeoutFail({
        duration: TIMEOUT_SECONDS * 1000,
        onTimeout: () => new SystemError({ message: `hermes kanban ${verb} did not answer.` }),
      }),
      Effect.map((output) => output.toString().trim()),
      Effect.provideService(Processes, processes),
    )
})
