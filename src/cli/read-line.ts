import { createInterface } from "node:readline"
import * as Effect from "effect/Effect"
import { screen } from "../sinks/stdio.ts"
import { CLEAR_LINE } from "../sinks/style.ts"

export type Typed = { readonly line: string } | "ctrl-c" | "ctrl-d"

interface Question {
  readonly above?: string
  readonly prompt: string
  /** Earlier lines, newest first. The new one is added. */
  readonly history: Array<string>
}

/** Lines that come this close together were pasted, and are one message. */
const PASTE_MS = 15

/** Reads from the terminal, which is in raw mode only meanwhile, so that Ctrl-C is a signal at all other times. */
export const readLine = ({ above, prompt, history }: Question): Effect.Effect<Typed> =>
  Effect.async((resume) => {
    process.stdout.write((screen().isLive ? CLEAR_LINE : "") + (above ? `${above}\n` : ""))
    const reader = createInterface({ input: process.stdin, output: process.stdout, prompt, history })
    const lines: Array<string> = []
    let typed: Typed = "ctrl-d"
    let timer: NodeJS.Timeout | undefined
    const finish = (result: Typed): void => {
      typed = result
      reader.close()
    }
    reader.on("line", (line) => {
      lines.push(line)
      clearTimeout(timer)
      timer = setTimeout(() => finish({ line: [...lines, ...(reader.line ? [reader.line] : [])].join("\n") }), PASTE_MS)
    })
    reader.on("SIGINT", () => finish("ctrl-c"))
    reader.on("close", () => {
      clearTimeout(timer)
      if (typeof typed === "string" || reader.line) process.stdout.write("\n")
      resume(Effect.succeed(typed))
    })
    reader.prompt()
    return Effect.sync(() => reader.close())
  })
