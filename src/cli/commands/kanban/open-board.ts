import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { findHome, type Home } from "../../../config/home.ts"
import type { Refused } from "../../../domain/command-error.ts"
import type { InitFailed } from "../../../domain/failure.ts"
import { Board } from "../../../kanban/board.ts"
import { openDatabase } from "../../../kanban/database.ts"

export const openBoard = Effect.fnUntraced(function* (
  profile: string | undefined,
): Effect.fn.Return<{ readonly home: Home; readonly board: Board }, InitFailed | Refused, Scope.Scope> {
  const home = yield* findHome(profile)
  return { home, board: new Board(yield* openDatabase(home)) }
})
