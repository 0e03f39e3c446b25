import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { advance, freshCard } from "../../src/kanban/card.ts"
import { parseCardFile } from "../../src/kanban/card-file.ts"
import { type Cooldown, coolDown } from "../../src/kanban/cooldown.ts"
import { repositoryOf } from "../../src/kanban/place.ts"
import { addSpend, charged, isSpent, totalCost } from "../../src/kanban/spend.ts"
import { forAll } from "../support/properties.ts"

const fresh = freshCard("t_1", {}, 0)

const event = fc.record({
  _tag: fc.constantFrom(
    "ParentsChanged",
    "Begun",
    "Orphaned",
    "Claimed",
    "Claimed",
    "Reported",
    "Reported",
    "Reported",
    "Blocked",
    "Unblocked",
  ),
  run: fc.nat(1),
  areDone: fc.boolean(),
  failureLimit: fc.constant(2),
  report: fc.record({
    outcome: fc.constantFrom("done", "requeued", "blocked", "failed", "stopped", "declined", "lost"),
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
      if (next.status !== "ready") expect(next.current_run !== null).toBe(next.status === "running")
      const isFailure = each.report.outcome === "failed" || (each.report.outcome === "lost" && card.losses === 3)
      expect(next.failures > card.failures).toBe(isAccepted && isFailure)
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

test("a file of cards takes the flags' spellings, and puts a card after its parents", () => {
  const lines = [
    '{"title":"b","parent":"a","max-runtime":"5m","body":null}',
    "",
    '{"title":"a","key":"a","priority":"2","set":{"agent":{"verify":["x: y"]}}}',
  ]
  expect(parseCardFile(lines.join("\n"))).toEqual([
    { number: 3, request: { title: "a", key: "a", priority: 2, set: ['agent.verify=["x: y"]'] } },
    { number: 1, request: { title: "b", parents: ["a"], max_runtime: "5m" } },
  ])
})

test.each([
  ['{"title":"a"}\n[1]', "line 2: it is not a JSON object"],
  ['{"titel":"a"}', 'line 1: a card has no "titel"'],
  ['{"priority":1.5}', '"priority" must be a whole number'],
  ['{"parent":"a","parents":["b"]}', "two spellings"],
  ['{"key":"a"}\n{"key":"a"}', 'line 2: the key "a" is taken'],
  ['{"key":"a","parents":["b"]}\n{"key":"b","parents":["a"]}', "its own ancestors"],
  ["\n", "no card"],
])("the file %j is refused", (text, message) => expect(() => parseCardFile(text)).toThrow(message))

test.each(["https://host/a/b", "https://me:pw@host/a/b.git", "https://host/a/b.git/#next"])(
  "%s is one repository",
  (url) => expect(repositoryOf(`git:${url}`)).toBe("https://host/a/b"),
)

test("a budget is spent to the cent, and a cost that is partly unknown is left out", () => {
  const nothing = { tokens: 0, priced_usd: 0, unpriced_runs: 0, unreported_runs: 0 }
  const spend = [0.7, 0.1].map((cost_usd) => ({ tokens: 1, cost_usd })).reduce(addSpend, nothing)
  expect(isSpent({ usd: 0.8 }, spend)).toBe(true)
  expect(isSpent({ tokens: 3 }, spend)).toBe(false)
  expect(totalCost(addSpend(spend, { tokens: 1 }))).toBe(null)
  expect([{ tokens: 1 }, { tokens: 1, cost_usd: 1 }].reduce(charged, fresh).cost_usd).toBe(null)
})
