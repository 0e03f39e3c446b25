import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Refused } from "../../../domain/errors.ts"
import type { InitFailed } from "../../../domain/failure.ts"
import type { Home } from "../../../host/home.ts"
import { findHome } from "../../../host/home.ts"
import type { Host } from "../../../host/host.ts"
import { Board } from "../../../kanban/board.ts"
import { openDatabase } from "../../../kanban/database.ts"

export const openBoard = Effect.fnUntraced(function* (
  profile: string | undefined,
): Effect.fn.Return<{ readonly home: Home; readonly board: Board }, InitFailed | Refused, Host | Scope.Scope> {
  const home = yield* findHome(profile)
  return { home, board: new Board(yield* openDatabase(home)) }
})
