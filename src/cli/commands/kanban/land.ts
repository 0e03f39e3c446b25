import * as Effect from "effect/Effect"
import type { Settings } from "../../../config/settings.ts"
import { refusal } from "../../../domain/errors.ts"
import { EXIT } from "../../../domain/failure.ts"
import { printable } from "../../../domain/text.ts"
import { parentsInRepository } from "../../../kanban/attempt-of.ts"
import type { Board } from "../../../kanban/board.ts"
import type { Card } from "../../../kanban/card.ts"
import { loadCardSettings } from "../../../kanban/card-settings.ts"
import { onBoard } from "../../../kanban/database.ts"
import { placeOf, repositoryOf, withoutCredentials } from "../../../kanban/place.ts"
import { diagnose, isStdoutTerminal, printLines, writeOut } from "../../../sinks/stdio.ts"
import { type Command, defineTask } from "../../command.ts"
import { toggle, word, words } from "../../flags.ts"
import { settingsOf } from "../../support.ts"
import { boardFlags, boardOf, checkIdsOrAll, usedBoardOf } from "./board-flags.ts"

const inRepository = Effect.fnUntraced(function* (own: Settings, card: Card) {
  const place = placeOf(card.workspace)
  if (place.kind !== "git" && place.kind !== "worktree")
    return yield* refusal("it has no branch, because its workspace is neither worktree nor git:URL.")
  return { place, settings: yield* loadCardSettings(own, card) }
})

export const diff: Command = defineTask({
  summary: "Print a card's work as a patch",
  flags: boardFlags,
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const { board } = yield* boardOf(flags)
    const [card, own] = [yield* onBoard(() => board.card(id)), yield* settingsOf(flags.profile)]
    const { diffOf } = yield* Effect.promise(() => import("../../../kanban/git/diff.ts"))
    const { branch } = card
    // A patch needs no profile, and the card's may be only on the hosts.
    const patch = yield* inRepository(own, { ...card, assignee: null }).pipe(
      Effect.flatMap(({ place, settings }) =>
        branch === null ? Effect.succeed("") : diffOf({ ...card, branch }, place, settings),
      ),
      Effect.mapError(({ message }) => refusal(`Can't show the work of ${id}: ${withoutCredentials(message)}`)),
    )
    yield* writeOut(isStdoutTerminal() ? printable(patch) : patch)
  }),
})

/** Gives what to say of a card that has landed, or fails with why it hasn't. */
const landOne = Effect.fnUntraced(function* (board: Board, own: Settings, id: string) {
  const card = yield* onBoard(() => board.card(id))
  const { branch, status, landed } = card
  if (status !== "done") return yield* refusal(`it is ${status}, not done.`)
  if (landed !== null) return `has already landed, at ${landed.slice(0, 12)}.`
  const reopened = (yield* onBoard(() => parentsInRepository(board, card))).find(({ result }) => result === null)
  if (reopened) return yield* refusal(`it holds the work of ${reopened.id}, which was reopened.`)
  const { place, settings } = yield* inRepository(own, card)
  if (branch === null) return "changed nothing, so there is nothing to land."

  const { land } = yield* Effect.promise(() => import("../../../kanban/git/land.ts"))
  const landing = yield* Effect.mapError(land({ ...card, branch }, place, settings), ({ message }) =>
    refusal(settings.mask(withoutCredentials(message))),
  )
  if (landing._tag === "Landed") {
    yield* onBoard(() => board.change([id], landing, Date.now()))
    return `has landed on ${landing.base}, at ${landing.commit.slice(0, 12)}.`
  }
  const reason = `It could not land: ${landing.reason}`
  yield* onBoard(() => board.change([id], { _tag: "Reopened", reason, isBehind: true }, Date.now()))
  return yield* refusal(`${landing.reason}\nThe card is reopened, and its base is as it was.`)
})

export const land: Command = defineTask({
  summary: "Merge done cards onto their base, each only if its check passes there",
  notes: "A card that conflicts or fails its check is reopened with the reason. Exits 1 unless every card has landed.",
  flags: { ...boardFlags, all: toggle("--all", "Every done card that has a branch to land") },
  args: words("ID", 0),
  run: Effect.fnUntraced(function* (flags, ids) {
    yield* checkIdsOrAll(ids, flags.all)
    const [{ board }, own] = [yield* usedBoardOf(flags), yield* settingsOf(flags.profile)]
    const isWaiting = ({ branch, landed }: Card): boolean => branch !== null && landed === null
    const cards = yield* onBoard(() =>
      flags.all ? board.cards(["done"]).filter(isWaiting) : ids.map((id) => board.card(id)),
    )
    let code: number = EXIT.done
    for (const { id, workspace } of cards) {
      const name = [id, repositoryOf(workspace)].filter(Boolean).join(" of ")
      yield* Effect.matchEffect(landOne(board, own, id), {
        onSuccess: (sentence) => printLines([`${name} ${sentence}`]),
        onFailure: ({ message }) =>
          Effect.sync(() => {
            diagnose(`hermes: ${name} did not land: ${message}`)
            code = EXIT.failed
          }),
      })
    }
    return code
  }),
})
