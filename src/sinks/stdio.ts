import * as Effect from "effect/Effect"
import { Partial } from "../domain/failure.ts"
import { toJsonLine } from "../domain/json.ts"
import { printable } from "../domain/text.ts"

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

/** Lines for a person: whatever they quote, the terminal only shows it. */
export const printLines = (lines: ReadonlyArray<string>): Effect.Effect<void, Partial> =>
  writeOut(lines.map((line) => `${printable(line)}\n`).join(""))

export const printJson = (value: unknown): Effect.Effect<void, Partial> => writeOut(toJsonLine(value))

export const diagnose = (line: string): void => void opened(process.stderr).write(`${printable(line)}\n`)

export const hasPendingDiagnostics = (): boolean => process.stderr.writableLength > 0

export const flushDiagnostics: Effect.Effect<void> = Effect.async((resume) => {
  process.stderr.write("", () => resume(Effect.void))
})

export interface Screen {
  /** Whether lines can be redrawn. */
  readonly isLive: boolean
  readonly hasColor: boolean
  readonly columns: () => number
  readonly rows: () => number
}

export const screen = (): Screen => {
  const isLive = process.stdout.isTTY === true && process.env.TERM !== "dumb"
  return {
    isLive,
    hasColor: isLive && !process.env.NO_COLOR,
    columns: () => process.stdout.columns || 80,
    rows: () => process.stdout.rows || 40,
  }
}

export const isStdoutTerminal = (): boolean => process.stdout.isTTY === true
