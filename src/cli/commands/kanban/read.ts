import * as fs from "node:fs"
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { refusal } from "../../../domain/errors.ts"
import { oneLine, plural } from "../../../domain/text.ts"
import { ifPresent } from "../../../host/files.ts"
import { STATUSES } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { logPath } from "../../../kanban/paths.ts"
import { totalCost } from "../../../kanban/spend.ts"
import { detailLines, factsOf, remarkOn, shownCard, shownRuns, summaryOf } from "../../../kanban/view.ts"
import { printJson, printLines, writeOut } from "../../../sinks/stdio.ts"
import { table } from "../../../sinks/style.ts"
import { type Command, defineTask } from "../../command.ts"
import { choice, json, wholeNumber, word } from "../../flags.ts"
import { assignee, boardFlags, boardOf } from "./board-flags.ts"

const HEADINGS = ["ID", "STATUS", "TITLE", "REPOSITORY", "BRANCH", "COST", ""]

export const list: Command = defineTask({
  summary: "List the cards, archived ones aside",
  flags: {
    ...boardFlags,
    json,
    assignee,
    status: choice("--status", "Only cards with this status", STATUSES),
  },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const { board } = yield* boardOf(flags)
    const statuses = flags.status ? [flags.status] : STATUSES.filter((status) => status !== "archived")
    const [now, cooldowns, all] = yield* onBoard(() => [Date.now(), board.cooldowns(), board.cards(statuses)] as const)
    const cards = all
      .filter((card) => !flags.assignee || card.assignee === flags.assignee)
      .map((card) => shownCard(card, cooldowns, now))
    if (flags.json) return yield* printJson(cards)
    const rows = cards.map((card) => [
      card.id,
      card.status,
      oneLine(card.title, 40),
      ...factsOf(card),
      remarkOn(card, now),
    ])
    const isUsed = HEADINGS.map((_, column) => rows.some((row) => row[column]))
    const shown = [HEADINGS, ...rows].map((row) => row.filter((_, column) => isUsed[column]))
    yield* printLines(rows.length ? table(shown) : ["There are no cards."])
  }),
})

export const show: Command = defineTask({
  summary: "Show a card, with its comments and runs",
  flags: { ...boardFlags, json },
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const { board } = yield* boardOf(flags)
    const task = yield* onBoard(() => shownCard(board.card(id), board.cooldowns(), Date.now()))
    if (!flags.json) return yield* printLines(yield* onBoard(() => detailLines(board, task, Date.now())))
    yield* printJson(yield* onBoard(() => ({ task, runs: shownRuns(board, task), comments: board.comments(id) })))
  }),
})

export const log: Command = defineTask({
  summary: "Print the stream of a card's last run, which hermes report can read",
  flags: { ...boardFlags, run: wholeNumber("--run N", "Another run of the card; its first is 1") },
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const { board, folder } = yield* boardOf(flags)
    const runs = yield* onBoard(() => board.runs(board.card(id).id))
    const number = flags.run ?? runs.length
    const run = runs[number - 1]
    if (!run) return yield* refusal(`The card ${id} has had ${plural(runs.length, "run")}.`)
    const stream = yield* onBoard(() => ifPresent(() => fs.readFileSync(logPath(folder, id, run.id), "utf8")))
    yield* stream === undefined
      ? refusal(`Run ${number} has no log. ${run.report?.text ?? "It has only begun."}`)
      : writeOut(stream)
  }),
})

export const stats: Command = defineTask({
  summary: "Count the cards, and what all their attempts have spent",
  flags: { ...boardFlags, json },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const { board } = yield* boardOf(flags)
    if (!flags.json) return yield* printLines([yield* onBoard(() => summaryOf(board))])
    const [cards, spend] = yield* onBoard(() => [board.census(), board.spend()] as const)
    const unreported_runs = spend.unreported_runs || undefined
    yield* printJson({ cards, tokens: spend.tokens, cost_usd: totalCost(spend) ?? undefined, unreported_runs })
  }),
})
