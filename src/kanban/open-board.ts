import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Refused } from "../domain/errors.ts"
import type { Home } from "../host/home.ts"
import { Board } from "./board.ts"
import { Claims } from "./claims.ts"
import { onBoard, openDatabase } from "./database.ts"
import { boardFolder } from "./paths.ts"

export interface OpenBoard {
  readonly home: Home
  readonly name: string
  readonly folder: string
  readonly board: Board
  readonly claims: Claims
}

export const openBoard = Effect.fnUntraced(function* (
  home: Home,
  name: string,
): Effect.fn.Return<OpenBoard, Refused, Scope.Scope> {
  const folder = boardFolder(home, name)
  const database = yield* openDatabase(folder)
  const board = new Board(database)
  const claims = new Claims(database, board, home)
  yield* onBoard(() => claims.orphans())
  return { home, name, folder, board, claims }
})
