import * as fs from "node:fs"
import * as Args from "@effect/cli/Args"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { Refused, trying, UsageError, usageError } from "../../../domain/errors.ts"
import { oneLine } from "../../../domain/text.ts"
import { ifPresent } from "../../../host/files.ts"
import { PROFILE_NAME } from "../../../host/home.ts"
import type { Board } from "../../../kanban/board.ts"
import { type Card, STATUSES } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { logPath } from "../../../kanban/local.ts"
import { detailLines, remarkOn, shownRun, withNextTry } from "../../../kanban/view.ts"
import { ownedFolder, parseWorkspace } from "../../../kanban/workspace.ts"
import { printJson, printLines, writeOut } from "../../../sinks/stdio.ts"
import { table } from "../../../sinks/style.ts"
import { type Command, defineTask } from "../../command.ts"
import {
  choice,
  duration,
  json,
  parsed,
  profile,
  repeatable,
  text,
  toggle,
  wholeNumber,
  word,
  words,
} from "../../flags.ts"
import { openBoard } from "./open-board.ts"

const assignee = parsed(
  "--assignee PROFILE",
  "The profile that works on the card",
  "a profile's name",
  (name) => name.toLowerCase().match(PROFILE_NAME)?.[0],
)

const printChanged = (cards: ReadonlyArray<Card>): ReturnType<typeof printLines> =>
  printLines(cards.map(({ id, status }) => `${id} is ${status}.`))

export const create: Command = defineTask({
  summary: "Add a card",
  flags: Options.all({
    profile,
    json,
    assignee,
    body: text("--body TEXT", "The task in full"),
    parents: repeatable("--parent ID", "Wait for this card, and get its result"),
    priority: wholeNumber("--priority N", "Higher goes first (default 0)", -Infinity),
    workspace: text("--workspace KIND", "scratch (the default), dir:PATH, worktree, or git:URL[#BRANCH]"),
    verify: text("--verify COMMAND", "The card is done only if this command succeeds"),
    maxRuntime: duration("--max-runtime TIME", "For each attempt: seconds, or such as 30m", "s"),
    key: text("--idempotency-key KEY", "If a card has this key, print that one and add none"),
  }),
  args: word("TITLE"),
  run: Effect.fnUntraced(function* (flags, title) {
    if (title.trim() === "") return yield* new UsageError({ message: "The title is blank." })
    const fields = {
      title,
      body: flags.body ?? "",
      assignee: flags.assignee ?? null,
      priority: flags.priority ?? 0,
      workspace: yield* trying(usageError, () => parseWorkspace(flags.workspace ?? "scratch")),
      verify: flags.verify ?? null,
      max_runtime_seconds: flags.maxRuntime || null,
      idempotency_key: flags.key ?? null,
      parents: [...new Set(flags.parents)],
    }
    const { board } = yield* openBoard(flags.profile)
    const card = yield* onBoard(() => withNextTry(board.create(fields, Date.now()), board.cooldowns(), Date.now()))
    return yield* flags.json ? printJson(card) : printLines([card.id])
  }),
})

export const list: Command = defineTask({
  summary: "List the cards, archived ones aside",
  flags: Options.all({ profile, json, assignee, status: choice("--status", "Only cards with this status", STATUSES) }),
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const { board } = yield* openBoard(flags.profile)
    const statuses = flags.status ? [flags.status] : STATUSES.filter((status) => status !== "archived")
    const [now, cooldowns, all] = yield* onBoard(() => [Date.now(), board.cooldowns(), board.cards(statuses)] as const)
    const cards = all
      .filter((card) => !flags.assignee || card.assignee === flags.assignee)
      .map((card) => withNextTry(card, cooldowns, now))
    if (flags.json) return yield* printJson(cards)
    const rows = cards.map((card) => [card.id, card.status, oneLine(card.title, 40), remarkOn(card, now)])
    yield* printLines(rows.length ? table([["ID", "STATUS", "TITLE", ""], ...rows]) : ["There are no cards."])
  }),
})

export const show: Command = defineTask({
  summary: "Show a card, with its comments and runs",
  flags: Options.all({ profile, json }),
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const { board } = yield* openBoard(flags.profile)
    const task = yield* onBoard(() => withNextTry(board.card(id), board.cooldowns(), Date.now()))
    yield* flags.json
      ? Effect.flatMap(
          onBoard(() => ({ task, runs: board.runs(id).map(shownRun), comments: board.comments(id) })),
          printJson,
        )
      : Effect.flatMap(
          onBoard(() => detailLines(board, task, Date.now())),
          printLines,
        )
  }),
})

export const log: Command = defineTask({
  summary: "Print the stream of a card's last run, which hermes report can read",
  flags: Options.all({ profile, run: wholeNumber("--run N", "Another run of the card") }),
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const { board, home } = yield* openBoard(flags.profile)
    const run = yield* onBoard(() =>
      board.runs(board.card(id).id).findLast((each) => each.id === (flags.run ?? each.id)),
    )
    if (!run) return yield* new Refused({ message: `The card ${id} has no such run.` })
    const stream = yield* onBoard(() => ifPresent(() => fs.readFileSync(logPath(home, id, run.id), "utf8")))
    if (stream !== undefined) return yield* writeOut(stream)
    const why =
      run.executor === "local"
        ? "It started no worker."
        : `It is in headless/kanban/logs on ${run.report?.host ?? "the host that runs it"}.`
    return yield* new Refused({ message: `Run ${run.id} has no log here. ${why}` })
  }),
})

export const comment: Command = defineTask({
  summary: "Add a comment, which the card's next run is given",
  flags: Options.all({ profile }),
  args: Args.all([word("ID"), words("TEXT")]),
  run: Effect.fnUntraced(function* (flags, [id, body]) {
    const { board } = yield* openBoard(flags.profile)
    yield* onBoard(() => board.comment(id, body.join(" "), Date.now()))
    yield* printLines([`Commented on ${id}.`])
  }),
})

const changeAll = (
  board: Board,
  ids: ReadonlyArray<string>,
  event: Parameters<Board["change"]>[1],
): Effect.Effect<Array<Card>, Refused> =>
  onBoard(() => ids.map((id) => board.card(id)).map(({ id }) => board.change(id, event, Date.now())))

export const block: Command = defineTask({
  summary: "Hold a card back, stopping its run",
  flags: Options.all({ profile }),
  args: Args.all([word("ID"), words("REASON", 0)]),
  run: Effect.fnUntraced(function* (flags, [id, reason]) {
    const { board } = yield* openBoard(flags.profile)
    yield* printChanged(
      yield* changeAll(board, [id], { _tag: "Blocked", reason: reason.join(" ") || "Blocked by hand." }),
    )
  }),
})

export const unblock: Command = defineTask({
  summary: "Let blocked cards run again, with their failures forgotten",
  flags: Options.all({ profile }),
  args: words("ID"),
  run: Effect.fnUntraced(function* (flags, ids) {
    const { board } = yield* openBoard(flags.profile)
    yield* printChanged(yield* changeAll(board, ids, { _tag: "Unblocked" }))
  }),
})

export const archive: Command = defineTask({
  summary: "Take cards off the board, stopping their runs",
  flags: Options.all({ profile, rm: toggle("--rm", "Also delete their scratch folders and clones") }),
  args: words("ID"),
  run: Effect.fnUntraced(function* (flags, ids) {
    const { board, home } = yield* openBoard(flags.profile)
    const cards = yield* changeAll(board, ids, { _tag: "Archived" })
    if (flags.rm)
      yield* onBoard(() => cards.map(({ id }) => fs.rmSync(ownedFolder(home, id), { recursive: true, force: true })))
    yield* printChanged(cards)
  }),
})
