import * as Effect from "effect/Effect"
import type { SystemError } from "../domain/errors.ts"
import { execOk } from "../host/exec.ts"
import type { Env } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"

/** What a git hook exports to point git at its own repository. */
const LOCATION =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX|NAMESPACE)$/

export const withoutGitLocation = (env: Env): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION.test(name)))

export type GitEffect<A> = Effect.Effect<A, SystemError, Processes>

/** Runs git and gives its output, less the closing newline. */
export type Git = (args: ReadonlyArray<string>, input?: string | Uint8Array) => GitEffect<string>

export const gitIn =
  (cwd: string, env: Env): Git =>
  (args, input) =>
    Effect.map(
      execOk(
        {
          command: "git",
          args: ["-c", "core.fsmonitor=false", ...args],
          cwd,
          env: { ...env, GIT_TERMINAL_PROMPT: "0" },
        },
        { input },
      ),
      (stdout) => stdout.toString().replace(/\n$/, ""),
    )

export const splitNul = (output: string): Array<string> => output.split("\0").filter(Boolean)
