import * as Effect from "effect/Effect"
import { SystemError } from "../domain/errors.ts"
import { oneLine } from "../domain/text.ts"
import type { Child, Launch } from "./processes.ts"
import { Processes } from "./processes.ts"

export interface Finished {
  /** `null` if a signal ended the program, or `onOutput` had seen enough. */
  readonly code: number | null
  readonly stdout: Buffer
  readonly stderr: string
}

export interface ExecOptions {
  readonly input?: string | Uint8Array | undefined
  /** Takes stdout as it comes, in place of collecting it. Returning `false` ends the program. */
  readonly onOutput?: (chunk: Buffer) => boolean
  readonly graceMs?: number
}

export const STDERR_CHARS = 8000
/** A daemon that the program left behind may hold its pipes open. */
const PIPE_PATIENCE_MS = 2000

const collect = (child: Child, { input, onOutput }: ExecOptions): Effect.Effect<Finished> =>
  Effect.async((resume) => {
    const chunks: Array<Buffer> = []
    let stderr = ""
    let timer: NodeJS.Timeout | undefined
    const finish = (code: number | null): void => {
      clearTimeout(timer)
      child.process.stdout?.destroy()
      child.process.stderr?.destroy()
      resume(Effect.succeed({ code, stdout: Buffer.concat(chunks), stderr }))
    }
    child.process.stdout?.on("data", (chunk: Buffer) => {
      timer?.refresh()
      if (!onOutput) chunks.push(chunk)
      else if (!onOutput(chunk)) finish(null)
    })
    child.process.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS)
    })
    child.process.once("exit", (code) => {
      timer = setTimeout(finish, PIPE_PATIENCE_MS, code)
    })
    child.process.once("close", finish)
    child.process.stdin?.end(input)
  })

/** Runs a helper program to its end. Interrupting it ends the program. */
export const exec = (launch: Launch, options: ExecOptions = {}): Effect.Effect<Finished, SystemError, Processes> =>
  Effect.acquireUseRelease(
    Effect.flatMap(Processes, ({ spawn }) =>
      spawn(launch, [options.input === undefined ? "ignore" : "pipe", "pipe", "pipe"]),
    ),
    (child) => collect(child, options),
    (child) => (child.process.exitCode === null ? child.terminate(options.graceMs) : Effect.void),
  )

/** The stdout of a program that had to succeed. */
export const stdoutOf = (command: string, { code, stdout, stderr }: Finished): Effect.Effect<Buffer, SystemError> =>
  code === 0
    ? Effect.succeed(stdout)
    : new SystemError({ message: oneLine(stderr || stdout.toString(), 600) || `${command} failed (exit ${code})` })

export const execOk = (launch: Launch, options: ExecOptions = {}): Effect.Effect<Buffer, SystemError, Processes> =>
  Effect.flatMap(exec(launch, options), (finished) => stdoutOf(launch.command, finished))
