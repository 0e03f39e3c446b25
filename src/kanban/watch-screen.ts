import { oneLine, plural } from "../domain/text.ts"
import type { Paint, Style } from "../sinks/style.ts"
import type { Board } from "./board.ts"
import { factsOf, headlineOf, remarkOn, shownCard, summaryOf } from "./view.ts"

const WATCHED = ["running", "blocked", "ready", "todo", "done"] as const
const STYLES: Readonly<Record<(typeof WATCHED)[number], Style>> = {
  running: "cyan",
  blocked: "red",
  ready: "yellow",
  todo: "dim",
  done: "green",
}

/** One screen of the board, with what needs attention at the top. */
export const boardLines = (
  board: Board,
  size: { readonly columns: number; readonly rows: number },
  paint: Paint,
  now: number,
): Array<string> => {
  const [census, cooldowns] = [board.census(), board.cooldowns()]
  const lines = WATCHED.flatMap((status) =>
    board.cards([status], size.rows).flatMap((card) => {
      const remark = remarkOn(shownCard(card, cooldowns, now), now)
      const [whole, width] = [`${card.id} ${headlineOf(card)}`, size.columns - 10]
      const fits = whole.length <= width
      const below = [!fits && factsOf(card).filter(Boolean).join(", "), card.reason && remark]
      return [
        `${paint(STYLES[status], status.padEnd(8))} ${oneLine(fits ? whole : `${card.id} ${card.title}`, width)}`,
        ...below.flatMap((text) => (text ? paint("dim", `         ${oneLine(text, width)}`) : [])),
      ]
    }),
  )
  const total = WATCHED.reduce((sum, status) => sum + census[status], 0)
  const room = Math.max(1, size.rows - 3)
  return [
    paint("bold", summaryOf(board)),
    "",
    ...(lines.length > room ? [...lines.slice(0, room - 1), paint("dim", `… of ${plural(total, "card")}`)] : lines),
  ]
}
