import * as Schema from "effect/Schema"
import { describe, expect, test } from "vitest"
import { AttemptReport, advance, Card, freshCard, WITHDRAWN } from "../../src/kanban/card.ts"

const fresh = freshCard("t_1", {}, 7)

const CARDS = {
  todo: fresh,
  ready: { ...fresh, status: "ready" },
  claimed: { ...fresh, status: "ready", current_run: 1 },
  running: { ...fresh, status: "running", current_run: 1 },
  blocked: { ...fresh, status: "blocked" },
  done: { ...fresh, status: "done" },
  archived: { ...fresh, status: "archived" },
}

const stateOf = (card) =>
  Object.keys(CARDS).find((name) => CARDS[name].status === card.status && CARDS[name].current_run === card.current_run)

const reported = (report, run = 1) => ({ _tag: "Reported", run, report: { text: "said", ...report }, failureLimit: 3 })
const all = (names: string, to: string) => Object.fromEntries(names.split(" ").map((name) => [name, to]))

test.each([
  [{ _tag: "ParentsChanged", areDone: true }, { todo: "ready" }],
  [{ _tag: "ParentsChanged", areDone: false }, { ready: "todo" }],
  [{ _tag: "Claimed", run: 1 }, { ready: "claimed" }],
  [{ _tag: "Begun", run: 1 }, all("claimed running", "running")],
  [{ _tag: "Orphaned", run: 1 }, all("claimed running", "claimed")],
  [reported({ outcome: "done" }), all("claimed running", "done")],
  [reported({ outcome: "blocked" }), all("claimed running", "blocked")],
  ...["requeued", "stopped", "declined", "lost", "failed"].map((outcome) => [
    reported({ outcome }),
    all("claimed running", "ready"),
  ]),
  [{ _tag: "Begun", run: 2 }, {}],
  [{ _tag: "Orphaned", run: 2 }, {}],
  [reported({ outcome: "done" }, 2), {}],
  [{ _tag: "Blocked" }, all("todo ready claimed running blocked", "blocked")],
  [{ _tag: "Unblocked" }, { blocked: "todo" }],
  [{ _tag: "Archived" }, all(Object.keys(CARDS).join(" "), "archived")],
  [{ _tag: "Reopened" }, { done: "todo" }],
  [{ _tag: "Landed" }, { done: "done" }],
])("%j makes these moves and no others", (event, moves) => {
  const made = Object.entries(CARDS).flatMap(([name, card]) => {
    const next = advance(card, event)
    return next ? [[name, stateOf(next)]] : []
  })
  expect(Object.fromEntries(made)).toStrictEqual(moves)
})

test("a new card waits, and has nothing to merge", () =>
  expect(freshCard("t_1", { title: "a" }, 7)).toMatchObject({ title: "a", status: "todo", is_behind: false }))

test("a stored card and a host's report are read whole, and refused with an unknown state", () => {
  const unset = { assignee: null, base: null, verify: null, max_runtime_seconds: null, idempotency_key: null }
  const card = freshCard(
    "t_1",
    { title: "a", body: "", priority: 0, workspace: "scratch", set: [], parents: [], ...unset },
    7,
  )
  expect(Schema.decodeSync(Card)(card)).toEqual(card)
  expect(Schema.is(Card)({ ...card, status: "finished" })).toBe(false)
  for (const outcome of ["done", "requeued", "blocked", "failed", "stopped", "declined", "lost"])
    expect(Schema.is(AttemptReport)({ outcome, text: "" })).toBe(true)
  expect(Schema.is(AttemptReport)({ outcome: "finished", text: "" })).toBe(false)
})

describe("a card with a past", () => {
  const past = { failures: 1, requeues: 2, losses: 2, reason: "earlier", is_behind: true }
  const after = (report, more = {}) => advance({ ...CARDS.running, ...past, ...more }, reported(report))

  test.each([
    ["done", { result: "said", reason: null, requeues: 0, is_behind: false }],
    ["requeued", { requeues: 3 }],
    ["stopped", {}],
    ["declined", {}],
    ["blocked", { requeues: 0 }],
    ["lost", { losses: 3 }],
    ["failed", { failures: 2, requeues: 0, losses: 0 }],
  ])("after an attempt that is %s has %j", (outcome, changes) =>
    expect(after({ outcome })).toMatchObject({ ...past, reason: "said", result: null, ...changes }),
  )

  test("keeps its reason if the attempt was withdrawn", () =>
    expect(after(WITHDRAWN)).toMatchObject({ ...past, status: "ready" }))

  test("has failed once when it loses a fourth host", () =>
    expect(after({ outcome: "lost" }, { losses: 3 })).toMatchObject({ status: "ready", failures: 2, losses: 0 }))

  test("is blocked at the failure limit", () =>
    expect(after({ outcome: "failed" }, { failures: 2 }).status).toBe("blocked"))

  test("keeps the place of its work, until an attempt names another", () => {
    const place = (word) => ({ workspace_path: `/${word}`, branch: `b-${word}`, base: word, start: `c-${word}` })
    expect(after({ outcome: "failed" }, place("old"))).toMatchObject(place("old"))
    expect(after({ outcome: "failed", ...place("new") }, place("old"))).toMatchObject(place("new"))
  })

  test("starts afresh when it is unblocked", () =>
    expect(advance({ ...CARDS.blocked, ...past }, { _tag: "Unblocked" })).toMatchObject({ failures: 0, reason: null }))

  test("is no longer answered or landed when it is reopened", () => {
    const landed = advance({ ...CARDS.done, failures: 1, result: "said" }, { _tag: "Landed", commit: "abc" })
    expect(landed.landed).toBe("abc")
    expect(advance(landed, { _tag: "Reopened", reason: "conflict", isBehind: true })).toMatchObject({
      result: null,
      landed: null,
      failures: 0,
      reason: "conflict",
      is_behind: true,
    })
  })
})
