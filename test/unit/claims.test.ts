import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Schema from "effect/Schema"
import { expect, onTestFinished, test } from "vitest"
import { Board } from "../../src/kanban/board.ts"
import { Claims } from "../../src/kanban/claims.ts"
import { openDatabase } from "../../src/kanban/database.ts"
import { makePlace } from "../support/place.ts"

const BLANK = {
  ...{ title: "job", body: "", assignee: null, priority: 0, workspace: "scratch", base: null, verify: null },
  ...{ set: [], max_runtime_seconds: null, idempotency_key: null, parents: [] },
}
const BY = { owner: "me", executor: "local" }
const NONE = { profiles: [], needs: [] }

const withBoard = (cards: Array<object>, use) => {
  const { hermesHome, remove } = makePlace()
  onTestFinished(remove)
  return Effect.map(openDatabase(hermesHome), (db) => {
    const board = new Board(db)
    const made = board.create(
      cards.map((card) => ({ fields: { ...BLANK, ...card } })),
      0,
    )
    use({ db, board, made, claims: new Claims(db, board, { root: hermesHome, path: hermesHome }) })
  }).pipe(Effect.scoped, Effect.runPromise)
}

test("cards are taken by priority and then by age, across profiles, less those that are skipped", () => {
  const card = fc.record({
    assignee: fc.constantFrom(null, "a", "b", "z"),
    priority: fc.nat(3),
    workspace: fc.constantFrom("scratch", "git:url"),
  })
  return withBoard(fc.sample(card, { numRuns: 60, seed: 1 }), ({ claims, made }) => {
    const take = () => claims.take(BY, { profiles: ["b"], needs: ["a[]git"] }, 0)?.card.id ?? []
    const expected = made
      .filter(({ assignee, workspace }) => assignee !== "b" && !(assignee === "a" && workspace === "git:url"))
      .toSorted((a, b) => b.priority - a.priority)
    expect(made.flatMap(take)).toEqual(expected.map(({ id }) => id))
  })
})

test("looking past a profile's cards costs the same however many it has", async () => {
  const steps = []
  for (const length of [20, 200])
    await withBoard(
      Array.from({ length }, () => ({})),
      ({ db, claims }) => {
        expect(claims.next({ ...NONE, profiles: ["default"] })).toBeUndefined()
        steps.push(...db.select(Schema.Number, "SELECT nstep FROM sqlite_stmt WHERE sql LIKE '%' || 'nee' || 'ds%'"))
      },
    )
  expect(steps).toEqual([expect.any(Number), steps[0]])
})

test("a run that was taken from its card is charged once, however often it reports", () =>
  withBoard([{}], ({ board, claims, made: [{ id }] }) => {
    const claim = claims.take(BY, NONE, 0)
    board.change([id], { _tag: "Blocked", reason: "Wait." }, 1)
    for (const now of [2, 3]) claims.finish(claim, { outcome: "done", text: "Late.", tokens: 7 }, 2, now)
    expect(board.card(id)).toMatchObject({ status: "blocked", result: null, tokens: 7 })
    expect(board.spend().tokens).toBe(7)
  }))
