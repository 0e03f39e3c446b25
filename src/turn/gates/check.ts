import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import type { StartCommand } from "../../backend/starter.ts"
import { systemError, trying } from "../../domain/errors.ts"
import type { ToolResult } from "../../domain/events.ts"
import type { Failure } from "../../domain/failure.ts"
import { randomHex } from "../../domain/random.ts"
import type { Status } from "../../host/processes.ts"
import type { ToolContext } from "../../tools/context.ts"
import { runCommand } from "../../tools/terminal.ts"
import type { TurnServices } from "../../tools/tool.ts"
import { Toolbox } from "../../tools/toolbox.ts"
import { EXCERPT_CHARS, excerptOf, failureLines } from "./check-output.ts"

export interface CheckOutcome {
  readonly status: number
  /** For the model. Empty if the check passed. */
  readonly excerpt: string
  /** For the caller. */
  readonly summary: string
}

/** What the files are like: as at the start, as the run left them, or so but for the original tests. */
export type Occasion = "before" | "after" | "original"

/** A `--verify` command: the caller's own, run as a `terminal` call but not judged by the policy. */
export interface Check {
  /** Masked. */
  readonly command: string
  readonly run: (occasion: Occasion) => Effect.Effect<CheckOutcome, Failure, TurnServices>
}

const TIMEOUT_SECONDS = 30 * 60
/** What `timeout` gives, here for any check that ends with no status of its own. */
const NO_STATUS = 124

/** Lines that pass must not hide an earlier one that failed, as they don't in a CI step. */
export const scriptOf = (command: string): string => (command.trim().includes("\n") ? `set -e; ${command}` : command)

/** All of the output, and the file that has it if it is more than the model gets. */
const wholeOutput = (
  { output, outputFile }: ToolResult,
  newFile: () => string,
): readonly [string, string | undefined] => {
  if (outputFile !== undefined) return [fs.readFileSync(outputFile, "utf8"), outputFile]
  if (output.length <= EXCERPT_CHARS) return [output, undefined]
  const path = newFile()
  fs.writeFileSync(path, output, { mode: 0o600 })
  return [output, path]
}

export const makeCheck = (command: string, context: ToolContext, newFile: () => string): Check => ({
  command: context.masker.text(command),
  run: Effect.fnUntraced(function* (occasion) {
    let status: number | null = null
    const noteStatus = ({ code }: Status): void => {
      status = code
    }
    const startCommand: StartCommand = (...args) =>
      Effect.map(context.startCommand(...args), (shell) => ({ ...shell, exited: Effect.tap(shell.exited, noteStatus) }))
    const result = yield* (yield* Toolbox).runUnguarded(
      { id: `verify_${occasion}_${randomHex(8)}`, name: "terminal", arguments: JSON.stringify({ command }) },
      {
        action: { _tag: "Command", command, cwd: context.cwd },
        run: (output) =>
          runCommand({ ...context, startCommand }, scriptOf(command), context.cwd, TIMEOUT_SECONDS, output),
      },
    )
    if (!result.isError) return { status: 0, excerpt: "", summary: "" }
    const [whole, path] = yield* Effect.orElseSucceed(
      trying(systemError, () => wholeOutput(result, newFile)),
      () => [result.output, undefined] as const,
    )
    // The last line is ours, and says how the command ended.
    const ending = whole.lastIndexOf("\n") + 1
    return {
      status: status || NO_STATUS,
      excerpt: excerptOf(whole, path),
      summary: `${failureLines(whole.slice(0, ending)).join(" | ")} ${whole.slice(ending)}`.trim(),
    }
  }),
})
