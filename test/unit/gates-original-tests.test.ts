import { join } from "node:path"
import { Effect, Either } from "effect"
import { expect, test } from "vitest"
import { SystemError } from "../../src/domain/errors.ts"
import { originalTestsGate } from "../../src/turn/gates/original-tests.ts"
import { makeVerifier } from "../../src/turn/gates/verify.ts"
import { trackedPlace } from "../support/tracked.ts"

const ANSWER = { text: "Done." }
const RED = { code: "1", "test/a": "2", limit: "9" }
const GREEN = { ...RED, code: "2" }

/** Judges `work` with a check that always passes, and then one that wants `code` to be what `test/a` holds, and no more than `limit`. */
const judged = (start, work, { protect = [], allowsTestChanges = false, runsFirst = true, untracked = {} } = {}) => {
  const t = trackedPlace(start, protect)
  t.write(untracked)
  const occasions = []
  const run = (occasion) =>
    Effect.sync(() => {
      occasions.push(occasion)
      const status = t.read("code") === t.read("test/a") && t.read("code") <= t.read("limit") ? 0 : 1
      return { status, excerpt: "the excerpt", summary: "the summary" }
    })
  const lint = { command: "lint", run: () => Effect.succeed({ status: 0, excerpt: "" }) }
  const verifier = makeVerifier([lint, { command: "unit", run }], t.changes, runsFirst)
  const place = {
    home: { root: t.hermesHome, path: t.hermesHome },
    owner: "me",
    root: t.cwd,
    keepIn: join(t.root, "edited"),
  }
  const gate = originalTestsGate({ verifier, changes: t.changes, place, allowsTestChanges })
  return t.play(function* () {
    yield* t.changes.record
    yield* verifier.brief(true)
    t.write(work)
    const verdict = yield* gate.check(ANSWER)
    for (const [name, text] of Object.entries(work)) expect(t.read(name)).toBe(text)
    return { verdict, occasions: occasions.join(" ") }
  })
}

const RAISED = { code: "3", "test/a": "3", limit: "5" }
const [LIMITED, PROTECT] = [{ ...GREEN, limit: "2" }, { protect: ["limit"] }]

test.each([
  ["a fix", RED, { code: "2", "test/new": "" }, {}, "before"],
  ["a change of a test that passed", GREEN, { code: "3", "test/a": "3" }, {}, "before"],
  [
    "a fix that passes the original tests too",
    { ...RED, "test/b": "" },
    { code: "2", "test/b": "more" },
    {},
    "before original",
  ],
  ["a change of a failing test, where that is allowed", RED, { "test/a": "1" }, { allowsTestChanges: true }, "before"],
  [
    "a change of a test that turns out to have passed",
    GREEN,
    { code: "3", "test/a": "3" },
    { runsFirst: false },
    "original before",
  ],
])("%s passes", async (_, start, work, options, occasions) =>
  expect(await judged(start, work, options)).toEqual({ verdict: Either.right(ANSWER), occasions }),
)

test.each([
  [
    "a change of a failing test",
    RED,
    { "test/a": "1" },
    {},
    "before original",
    "test/a. If that is meant, pass --allow-test-changes.",
  ],
  [
    "a change of a test that turns out to have failed",
    RED,
    { code: "3", "test/a": "3" },
    { runsFirst: false },
    "original before",
    "test/a.",
  ],
  [
    "a change of a protected file",
    LIMITED,
    RAISED,
    PROTECT,
    "before original",
    "changed limit. If that is meant, narrow --protect.",
  ],
  [
    "the same with test changes allowed",
    LIMITED,
    RAISED,
    { ...PROTECT, allowsTestChanges: true, runsFirst: false },
    "original",
    "changed limit.",
  ],
  [
    "the same beside a test that turns out to have passed",
    LIMITED,
    RAISED,
    { ...PROTECT, runsFirst: false },
    "original before original",
    "changed limit.",
  ],
  [
    "a change of both",
    RED,
    RAISED,
    PROTECT,
    "before original",
    "limit, test/a. If that is meant, pass --allow-test-changes and narrow --protect.",
  ],
])("%s is sent back", async (_, start, work, options, expected, error) => {
  const { verdict, occasions } = await judged(start, work, options)
  expect(occasions).toBe(expected)
  expect(verdict.left.error).toContain(error)
  expect(verdict.left.error).toMatch(/"unit".*the summary/)
  expect(verdict.left.feedback).toMatch(/unit\nthe excerpt/)
})

test("work that is too big to set aside doesn't stop a late run on the starting state", async () => {
  const big = (letter: string) => letter.repeat(9 * 2 ** 20)
  const work = { code: "3", "test/a": "3", big: big("b") }
  expect((await judged(GREEN, work, { runsFirst: false, untracked: { big: big("a") } })).verdict).toEqual(
    Either.right(ANSWER),
  )
})

test("only ten of the changed tests are named", async () => {
  const tests = (text) => Object.fromEntries([..."abcdefghijkl"].map((name) => [`test/${name}`, text]))
  const { verdict } = await judged({ ...RED, ...tests("2") }, tests("1"))
  expect(verdict.left.error).toContain("test/i, test/j and 2 more files.")
})

const gateWith = (changes, allowsTestChanges = false) =>
  originalTestsGate({ changes: { protections: new Map(), ...changes }, allowsTestChanges })

test("a run whose changes can't be told doesn't pass", () => {
  const gate = gateWith({ work: () => new SystemError({ message: "disk full" }) })
  expect(gate.reason).toBe("check_changed")
  expect(Effect.runSync(gate.check(ANSWER)).left).toEqual({ error: expect.stringContaining("disk full") })
})

test("the model is told what must stay as it was", () => {
  expect(gateWith({}).notice).toMatch(/existing tests as they were\.$/)
  expect(gateWith({ protections: new Map(Object.entries({ ci: null, "*.mk": null })) }, true).notice).toBe(
    "The checks must pass with these as they were: ci *.mk",
  )
})
