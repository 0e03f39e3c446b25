import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { onBoard } from "../../../kanban/database.ts"
import { boardLines } from "../../../kanban/watch-screen.ts"
import { printLines, screen, writeOut } from "../../../sinks/stdio.ts"
import { painter } from "../../../sinks/style.ts"
import { type Command, defineTask } from "../../command.ts"
import { boardFlags, boardOf } from "./board-flags.ts"

const REFRESH_MS = 500
/** The alternate screen, with no cursor and no wrapping; and back. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l"
const LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l"

const redraw = (lines: ReadonlyArray<string>): ReturnType<typeof writeOut> =>
  writeOut(`\x1b[H${lines.map((line) => `\x1b[2K${line}\n`).join("")}\x1b[J`)

export const watch: Command = defineTask({
  summary: "Draw the board live, until Ctrl-C",
  flags: boardFlags,
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const { board, claims } = yield* boardOf(flags)
    const { isLive, hasColor, columns, rows } = screen()
    if (isLive) yield* Effect.acquireRelease(writeOut(ENTER), () => Effect.ignore(writeOut(LEAVE)))
    for (let drawn = ""; ; yield* Effect.sleep(REFRESH_MS)) {
      yield* onBoard(() => claims.orphans())
      const size = { columns: columns(), rows: rows() }
      const lines = yield* onBoard(() => boardLines(board, size, painter(hasColor), Date.now()))
      const frame = lines.join("\n")
      if (frame !== drawn) yield* isLive ? redraw(lines) : printLines([...lines, ""])
      drawn = frame
    }
  }),
})
