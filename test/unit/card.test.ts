import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { advance } from "../../src/kanban/card.ts"
import { type Cooldown, coolDown } from "../../src/kanban/cooldown.ts"
import { forAll } from "../support/properties.ts"

const fresh = { status: "todo", current_run: null, failures: 0, requeues: 0, result: null }

const event = fc.record({
  _tag: fc.constantFrom(
    "ParentsDone",
    "Claimed",
    "Claimed",
    "Reported",
    "Reported",
    "Reported",
    "Blocked",
    "Unblocked",
  ),
  run: fc.nat(1),
  failureLimit: fc.constant(2),
  report: fc.record({
    outcome: fc.constantFrom("done", "requeued", "blocked", "failed", "stopped"),
    text: fc.string(),
  }),
})

test("whatever happens to a card: one run holds it, only that run reports, and done is for good", () =>
  forAll([fc.array(event, { minLength: 40, maxLength: 80 })], (events) => {
    let card = fresh
    for (const each of events) {
      const next = advance(card, each) ?? card
      const isAccepted = each._tag === "Reported" && each.run === card.current_run
      if (card.status === "done" || (each._tag === "Reported" && !isAccepted)) expect(next).toBe(card)
      expect(next.current_run !== null).toBe(next.status === "running")
      expect(next.failures > card.failures).toBe(isAccepted && each.report.outcome === "failed")
      expect(next.failures < 2 || next.status === "blocked").toBe(true)
      card = next
    }
  }))

test("a cooldown doubles with each round, not with each worker, up to five minutes", () => {
  const waits = []
  for (let now = 0, last: Cooldown | undefined; waits.length < 11; now = last.until) {
    last = coolDown("p", coolDown("p", last, {}, now), {}, now)
    waits.push((last.until - now) / 1000)
  }
  expect(waits).toEqual([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300])
})
