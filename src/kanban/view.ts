import { formatDuration, oneLine, plural } from "../domain/text.ts"
import { formatTime, type Paint, type Style } from "../sinks/style.ts"
import type { Board, Run } from "./board.ts"
import { type Card, STATUSES } from "./card.ts"
import { type Cooldown, profileOf } from "./cooldown.ts"

/** A card as `--json` prints it. */
export type ShownCard = Card & { readonly next_try_at: number | null }

export const withNextTry = (card: Card, cooldowns: ReadonlyArray<Cooldown>, now: number): ShownCard => {
  const until =
    card.status === "ready" ? cooldowns.find(({ profile }) => profile === profileOf(card))?.until : undefined
  return { ...card, next_try_at: until !== undefined && until > now ? until : null }
}

/** What a person wants to know beyond the status. */
export const remarkOn = ({ status, requeues, reason, next_try_at }: ShownCard, now: number): string =>
  [
    status === "ready" && requeues > 0 && `requeued ${requeues}×`,
    next_try_at !== null && `next try in ${formatDuration(next_try_at - now)}`,
    (status === "ready" || status === "blocked") && reason,
  ]
    .filter(Boolean)
    .join(", ")

export const shownRun = ({ report, owner: _, ...run }: Run): Record<string, unknown> => ({
  ...run,
  outcome: "running",
  ...report,
})

export const detailLines = (board: Board, card: ShownCard, now: number): Array<string> => {
  const facts = {
    status: [card.status, remarkOn(card, now)].filter(Boolean).join(": "),
    assignee: card.assignee,
    parents: card.parents.join(", "),
    workspace: card.workspace_path ?? card.workspace,
    branch: card.branch,
    verify: card.verify,
  }
  const runLine = ({ id, started_at, report }: Run): string =>
    `run ${id}  ${formatTime(started_at)}  ${report?.outcome ?? "running"}  ${oneLine(report?.text ?? "", 100)}`.trimEnd()
  return [
    `${card.id}  ${card.title}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `${name.padEnd(10)} ${value}` : [])),
    ...(card.body ? ["", card.body] : []),
    ...board.comments(card.id).flatMap(({ body, created_at }) => ["", `comment, ${formatTime(created_at)}:`, body]),
    "",
    ...board.runs(card.id).map(runLine),
    ...(card.result === null ? [] : ["", "result:", card.result]),
  ]
}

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
  const countOf = (status: Card["status"]): number =>
    census.reduce((sum, row) => sum + (row.status === status ? row.cards : 0), 0)
  const heading = STATUSES.flatMap((status) => (status === "archived" ? [] : `${countOf(status)} ${status}`)).join(
    " · ",
  )
  const lines = WATCHED.flatMap((status) =>
    board.cards([status], size.rows).flatMap((card) => {
      const remark = remarkOn(withNextTry(card, cooldowns, now), now)
      const line = `${paint(STYLES[status], status.padEnd(8))} ${oneLine(`${card.id} ${card.title}`, size.columns - 10)}`
      return card.reason && remark ? [line, paint("dim", `         ${oneLine(remark, size.columns - 10)}`)] : [line]
    }),
  )
  const total = WATCHED.reduce((sum, status) => sum + countOf(status), 0)
  const room = Math.max(1, size.rows - 3)
  return [
    paint("bold", heading),
    "",
    ...(lines.length > room ? [...lines.slice(0, room - 1), paint("dim", `… of ${plural(total, "card")}`)] : lines),
  ]
}
