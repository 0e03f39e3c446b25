import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { BackgroundLog } from "../backend/background-log.ts"
import type { Capture } from "../backend/capture.ts"
import type { StartedCommand } from "../backend/starter.ts"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"
import type { Arguments } from "./arguments.ts"
import { numberIn } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import { unmasked } from "./editing.ts"
import { defineTool, described, type Tool, type ToolEffect, ToolError } from "./tool.ts"

const DEFAULT_TIMEOUT_SECONDS = 180

const SLICE_MS = 1000
const CATCH_UP_MS = 50

const startShell = (
  context: ToolContext,
  command: string,
  cwd: string,
  onOutput: (chunk: Buffer) => void,
): Effect.Effect<StartedCommand, SystemError> =>
  context.startCommand({ command: "bash", args: ["-c", command], cwd }, onOutput)

/**
 * A time-out counted in slices, so that a pause of this process (SIGSTOP, a frozen container) uses up only one. On
 * waking, timers fire before news of an exit is read, which the last short wait lets in.
 */
const withinRunningTime = Effect.fnUntraced(function* <A>(done: Effect.Effect<A>, ms: number) {
  for (let left = ms; left > 0; left -= SLICE_MS) {
    const result = yield* Effect.timeoutOption(done, Math.min(left, SLICE_MS))
    if (Option.isSome(result)) return result
  }
  return yield* Effect.timeoutOption(done, CATCH_UP_MS)
})

/** Returns when the shell exits. What it left in the background lives on until the run ends. */
export const runCommand = (
  context: ToolContext,
  command: string,
  cwd: string,
  seconds: number,
  output: Capture,
): ToolEffect =>
  Effect.acquireUseRelease(
    Effect.suspend(() => startShell(context, command, cwd, output.asTerminal())),
    (shell) => withinRunningTime(shell.exited, seconds * 1000),
    (shell, exit) =>
      Effect.zipRight(
        exit._tag === "Success" && Option.isSome(exit.value) ? Effect.void : shell.terminate(),
        Effect.sync(shell.drain),
      ),
  ).pipe(
    Effect.flatMap(
      Option.match({
        onNone: () => new ToolError({ message: `[Stopped after ${seconds} s. Raise timeout, or set background.]` }),
        onSome: ({ code }) =>
          code === 0
            ? Effect.succeed({ text: "" })
            : new ToolError({ message: `[exit ${code ?? "unknown: its parent shell was killed"}]` }),
      }),
    ),
  )

export interface TerminalOptions {
  readonly defaultSeconds?: number | undefined
  readonly newLogFile: () => string
  /** The session's, since a background command outlives its turn. */
  readonly scope: Scope.Scope
}

const runInBackground = Effect.fnUntraced(function* (
  context: ToolContext,
  { newLogFile, scope }: TerminalOptions,
  command: string,
  cwd: string,
) {
  const log = yield* trying(systemError, () => new BackgroundLog(context.masker, newLogFile()))
  const shell = yield* startShell(context, command, cwd, log.write)
  const finish = Effect.map(shell.exited, ({ code }) => {
    shell.drain()
    log.note(`[exit ${code ?? "unknown"}]`)
  })
  yield* Effect.forkIn(Effect.interruptible(finish), scope)
  return {
    text: `Started process ${shell.pid}, which ends with this run at the latest. Its output goes to ${log.path}`,
  }
})

/** Nobody means 120,000 seconds. Up to an hour, and for such as 7,200, seconds are the likelier reading. */
const isMilliseconds = (timeout: number): boolean => timeout > 86_400 || (timeout > 3600 && timeout % 1000 === 0)

const withTimeoutInSeconds = ({ timeout_ms, ...rest }: Arguments): Either.Either<Arguments, string> => {
  const { timeout } = rest
  if (timeout_ms === undefined)
    return Either.right(
      typeof timeout === "number" && isMilliseconds(timeout) ? { ...rest, timeout: timeout / 1000 } : rest,
    )
  const ms = numberIn(timeout_ms)
  return ms === undefined || timeout !== undefined
    ? Either.left("timeout_ms: give only timeout, in seconds")
    : Either.right({ ...rest, timeout: ms / 1000 })
}

const Input = Schema.Struct({
  command: Schema.String,
  timeout: Schema.optional(described(Schema.Number, "Seconds")),
  workdir: Schema.optional(Schema.String),
  background: Schema.optional(described(Schema.Boolean, "Return at once, with a process id and a log's path")),
})

export const terminal = (context: ToolContext, options: TerminalOptions): Tool => {
  const { defaultSeconds = DEFAULT_TIMEOUT_SECONDS } = options
  return defineTool({
    name: "terminal",
    description: `Run a bash command and get its output. Each call is a new shell, with no stdin, and ${defaultSeconds} s by default.`,
    input: Input,
    aliases: {
      command: ["cmd"],
      timeout: ["timeout_seconds"],
      timeout_ms: ["timeout_millis"],
      workdir: ["cwd", "working_directory", "working_dir", "directory"],
      background: ["run_in_background", "is_background"],
    },
    translate: withTimeoutInSeconds,
    action: ({ command, workdir = "." }) => ({ _tag: "Command", command, cwd: context.resolve(workdir) }),
    run: ({ command, timeout = 0, workdir = ".", background }, output) => {
      const cwd = context.resolve(workdir)
      return Effect.zipRight(
        unmasked(command, undefined, context.masker),
        background
          ? runInBackground(context, options, command, cwd)
          : runCommand(context, command, cwd, timeout > 0 ? timeout : defaultSeconds, output),
      )
    },
  })
}
