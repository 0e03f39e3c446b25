import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { refusal, usageError } from "../../../domain/errors.ts"
import type { Board } from "../../../kanban/board.ts"
import type { ChangeByHand } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { diagnose, printLines } from "../../../sinks/stdio.ts"
import { type Command, defineTask } from "../../command.ts"
import { text, toggle, word, words } from "../../flags.ts"
import { settingsOf } from "../../support.ts"
import { boardFlags, boardOf, checkIdsOrAll } from "./board-flags.ts"

const change = Effect.fnUntraced(function* (board: Board, ids: ReadonlyArray<string>, event: ChangeByHand) {
  const cards = yield* onBoard(() => board.change(ids, event, Date.now()))
  yield* printLines(cards.map(({ id, status }) => `${id} is ${status}.`))
  return cards
})

export const comment: Command = defineTask({
  summary: "Add a comment, which the card's next run is given",
  flags: boardFlags,
  args: Args.all([word("ID"), words("TEXT")]),
  run: Effect.fnUntraced(function* (flags, [id, said]) {
    const body = said.join(" ")
    if (body.trim() === "") return yield* usageError("The comment is blank.")
    const { board } = yield* boardOf(flags)
    yield* onBoard(() => board.comment(id, body, Date.now()))
    yield* printLines([`Commented on ${id}.`])
  }),
})

export const block: Command = defineTask({
  summary: "Hold a card back, stopping its run",
  flags: boardFlags,
  args: Args.all([word("ID"), words("REASON", 0)]),
  run: Effect.fnUntraced(function* (flags, [id, reason]) {
    const { board } = yield* boardOf(flags)
    yield* change(board, [id], { _tag: "Blocked", reason: reason.join(" ") || "Blocked by hand." })
  }),
})

export const unblock: Command = defineTask({
  summary: "Let blocked cards run again, with their failures forgotten",
  flags: { ...boardFlags, all: toggle("--all", "Every blocked card") },
  args: words("ID", 0),
  run: Effect.fnUntraced(function* (flags, ids) {
    yield* checkIdsOrAll(ids, flags.all)
    const { board } = yield* boardOf(flags)
    const chosen = flags.all ? yield* onBoard(() => board.cards(["blocked"]).map(({ id }) => id)) : ids
    yield* change(board, chosen, { _tag: "Unblocked" })
  }),
})

export const reopen: Command = defineTask({
  summary: "Send done cards back, to go on from their work",
  flags: { ...boardFlags, comment: text("--comment TEXT", "What is still to do") },
  args: words("ID"),
  run: Effect.fnUntraced(function* (flags, ids) {
    if (!flags.comment?.trim()) return yield* usageError("Say what is still to do, with --comment TEXT.")
    const { board } = yield* boardOf(flags)
    yield* change(board, ids, { _tag: "Reopened", reason: flags.comment, isBehind: false })
  }),
})

export const archive: Command = defineTask({
  summary: "Take cards off the board, stopping their runs",
  flags: {
    ...boardFlags,
    rm: toggle("--rm", "Also delete their scratch folders and clones on this host"),
    force: toggle("--force", "With --rm, even a clone whose work was never pushed"),
  },
  args: words("ID"),
  run: Effect.fnUntraced(function* (flags, ids) {
    const { board } = yield* boardOf(flags)
    const cards = yield* change(board, ids, { _tag: "Archived" })
    if (!flags.rm) return
    const { removeWorkspaces } = yield* Effect.promise(() => import("../../../kanban/clean-up.ts"))
    const settings = yield* settingsOf(flags.profile)
    const kept: Array<string> = []
    for (const card of cards) {
      const runs = yield* onBoard(() => board.runs(card.id))
      const { unpushed, elsewhere } = yield* removeWorkspaces(settings, card, runs, flags.force)
      for (const sentence of elsewhere) diagnose(sentence)
      kept.push(...unpushed)
    }
    if (kept.length > 0)
      yield* refusal(`Kept, as the only copy of work that was never pushed (--force deletes it):\n${kept.join("\n")}`)
  }),
})
