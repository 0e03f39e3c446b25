import * as Effect from "effect/Effect"
import { childEnvironment, maskerOf } from "../config/secrets.ts"
import type { Settings } from "../config/settings.ts"
import { systemError } from "../domain/errors.ts"
import { toJsonLine } from "../domain/json.ts"
import { exec } from "../host/exec.ts"
import type { Processes } from "../host/processes.ts"
import type { ShownCard } from "./view.ts"

const TIMEOUT_MINUTES = 10

/** Runs `--on-done` with the card on its stdin. What it printed, or why it failed, comes back masked. */
export const runOnDone = (
  settings: Settings,
  command: string,
  card: ShownCard,
): Effect.Effect<string, string, Processes> => {
  const launch = { command: "bash", args: ["-c", command], cwd: settings.host.cwd, env: childEnvironment(settings) }
  const { text: mask } = maskerOf(settings)
  return exec(launch, { input: toJsonLine(card) }).pipe(
    Effect.timeoutFail({
      duration: `${TIMEOUT_MINUTES} minutes`,
      onTimeout: () => systemError(`it was stopped after ${TIMEOUT_MINUTES} minutes`),
    }),
    Effect.mapError(({ message }) => message),
    Effect.flatMap(({ code, stdout, stderr }) =>
      code === 0
        ? Effect.succeed(mask(stdout.toString()))
        : Effect.fail(`${code === null ? "a signal ended it" : `exit ${code}`}. ${mask(stderr || stdout.toString())}`),
    ),
  )
}
