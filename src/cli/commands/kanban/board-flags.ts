import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Refused, refusal, UsageError } from "../../../domain/errors.ts"
import type { InitFailed } from "../../../domain/failure.ts"
import { findHome, PROFILE_NAME } from "../../../host/home.ts"
import type { Host } from "../../../host/host.ts"
import { STATUSES } from "../../../kanban/card.ts"
import { onBoard } from "../../../kanban/database.ts"
import { type OpenBoard, openBoard } from "../../../kanban/open-board.ts"
import { DEFAULT_BOARD } from "../../../kanban/paths.ts"
import { parsed, profile } from "../../flags.ts"

export const nameOf = (given: string): string | undefined => given.toLowerCase().match(PROFILE_NAME)?.[0]

/** Every kanban command has these. */
export const boardFlags = {
  profile,
  board: parsed("--board NAME", "Use a board of that name", "a name of letters, digits, - and _", nameOf),
}

export const assignee = parsed("--assignee PROFILE", "The profile that works on the card", "a profile's name", nameOf)

interface BoardFlags {
  readonly profile: string | undefined
  readonly board: string | undefined
}

export const boardOf = (flags: BoardFlags): Effect.Effect<OpenBoard, InitFailed | Refused, Host | Scope.Scope> =>
  Effect.flatMap(findHome(flags.profile), (home) => openBoard(home, flags.board ?? DEFAULT_BOARD))

/** For a command that would call an empty board a success, so that a misspelled name isn't one. */
export const usedBoardOf = (flags: BoardFlags): ReturnType<typeof boardOf> =>
  Effect.tap(boardOf(flags), ({ board, name }) =>
    onBoard(() => {
      if (name !== DEFAULT_BOARD && board.cards(STATUSES, 1).length === 0)
        throw refusal(`The board "${name}" has no cards. Add them with: hermes kanban create --board ${name}`)
    }),
  )

export const checkIdsOrAll = (ids: ReadonlyArray<string>, all: boolean): Effect.Effect<void, UsageError> =>
  ids.length > 0 === all ? new UsageError({ message: "Give either the cards' ids or --all." }) : Effect.void
