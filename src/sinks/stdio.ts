import { fstatSync } from "node:fs"
import * as Effect from "effect/Effect"
import { Partial } from "../domain/failure.ts"
import { toJsonLine } from "../domain/json.ts"
import { printable } from "../domain/text.ts"
import { inertJson, inertLines } from "./workflow-commands.ts"

// The only module that writes to stdout or stderr. A failed write is reported to its callback; without a listener
// Node would throw it as well.
const opened = (stream: NodeJS.WriteStream): NodeJS.WriteStream =>
  stream.listenerCount("error") === 0 ? stream.on("error", () => {}) : stream

/** Completes once the system has taken all of `text`. */
export const writeOut = (text: string): Effect.Effect<void, Partial> =>
  text === ""
    ? Effect.void
    : Effect.async((resume) => {
        opened(process.stdout).write(text, (error) =>
          resume(
            error
              ? new Partial({ reason: "output_closed", message: `Can't write to stdout (${error.message}).` })
              : Effect.void,
          ),
        )
      })

/** Never waits or fails: a log that nobody reads is no reason to hold up or end a run. */
export const writeLog = (text: string): void => void (text && opened(process.stderr).write(text))

const isUnderCi = (): boolean =>
  ["CI", "GITHUB_ACTIONS", "TF_BUILD", "TEAMCITY_VERSION"].some(
    (name) => !/^(|0|false)$/i.test(process.env[name] ?? ""),
  )

/** Lines for a person: whatever they quote, a terminal or a CI runner only shows it. */
export const printLines = (lines: ReadonlyArray<string>): Effect.Effect<void, Partial> => {
  const text = lines.map((line) => `${printable(line)}\n`).join("")
  return writeOut(isUnderCi() ? inertLines(text) : text)
}

export const printJson = (value: unknown): Effect.Effect<void, Partial> => writeOut(inertJson(toJsonLine(value)))

export const diagnose = (line: string): void => writeLog(`${inertLines(printable(line))}\n`)

export const hasPendingDiagnostics = (): boolean => process.stderr.writableLength > 0

export const flushDiagnostics: Effect.Effect<void> = Effect.async((resume) => {
  process.stderr.write("", () => resume(Effect.void))
})

export interface Screen {
  /** Whether lines can be redrawn. */
  readonly isLive: boolean
  /** Whether it is read a line at a time, by a runner that obeys some lines and gives up on a silent job. */
  readonly isLog: boolean
  readonly hasColor: boolean
  readonly columns: () => number
  readonly rows: () => number
}

const LOG_COLUMNS = 160

export const screen = (name: "stdout" | "stderr" = "stdout"): Screen => {
  const stream = process[name]
  const isTerminal = stream.isTTY === true && process.env.TERM !== "dumb"
  const isLog = isUnderCi() || (name === "stderr" && !isTerminal)
  return {
    isLive: isTerminal && !isLog,
    isLog,
    hasColor: isTerminal && !process.env.NO_COLOR,
    columns: () => stream.columns || (isLog ? LOG_COLUMNS : 80),
    rows: () => stream.rows || 40,
  }
}

export const isStdoutTerminal = (): boolean => process.stdout.isTTY === true

/** Whether stdout and stderr are one terminal, pipe or file. */
export const isOutputShared = (): boolean => {
  const [out, err] = [fstatSync(1), fstatSync(2)]
  return out.dev === err.dev && out.ino === err.ino && out.ino !== 0
}
