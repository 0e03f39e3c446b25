import { createInterface, type Key } from "node:readline"
import * as Effect from "effect/Effect"
import { screen } from "../../sinks/stdio.ts"
import { CLEAR_LINE } from "../../sinks/style.ts"

export type Typed = { readonly line: string } | "ctrl-c" | "ctrl-d"

interface Question {
  readonly above?: string
  readonly prompt: string
  /** Earlier lines, newest first. */
  readonly history?: ReadonlyArray<string>
}

/** Asks the terminal to mark where a paste begins and ends; and to stop. */
const MARK_PASTES = "\x1b[?2004h"
const UNMARK_PASTES = "\x1b[?2004l"

/**
 * Reads a message, which ends with an Enter that was typed and not pasted. The terminal is in raw mode only meanwhile,
 * so that Ctrl-C is a signal at all other times.
 */
export const readLine = ({ above, prompt, history = [] }: Question): Effect.Effect<Typed> =>
  Effect.async((resume) => {
    const { isLive } = screen()
    process.stdout.write((isLive ? CLEAR_LINE + MARK_PASTES : "") + (above ? `${above}\n` : ""))
    const reader = createInterface({
      input: process.stdin,
      output: process.stdout,
      prompt,
      history: [...history],
      historySize: history.length + 1,
    })
    const lines: Array<string> = []
    let typed: Typed = "ctrl-d"
    let isPasting = false
    const finish = (result: Typed): void => {
      typed = result
      reader.close()
    }
    const onKey = (_: unknown, key: Key): void => {
      if (key.name === "paste-start" || key.name === "paste-end") isPasting = key.name === "paste-start"
    }
    process.stdin.on("keypress", onKey)
    reader.on("line", (line) => {
      lines.push(line)
      if (isPasting) reader.setPrompt("")
      // A terminal that marks no paste still sends it in one piece, whose lines are all in by then.
      else setImmediate(() => finish({ line: [...lines, reader.line].join("\n").trimEnd() }))
    })
    reader.on("SIGINT", () => finish("ctrl-c"))
    reader.once("close", () => {
      process.stdin.off("keypress", onKey)
      process.stdout.write((isLive ? UNMARK_PASTES : "") + (typeof typed === "string" || reader.line ? "\n" : ""))
      resume(Effect.succeed(typed))
    })
    reader.prompt()
    return Effect.sync(() => reader.close())
  })
