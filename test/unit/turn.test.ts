import { describe, expect, it, test } from "@effect/vitest"
import { Effect, Either, Fiber, TestClock } from "effect"
import { RateLimited } from "../../src/domain/failure.ts"
import { budgetsOf } from "../../src/turn/budgets.ts"
import { schemaGate } from "../../src/turn/gates/schema.ts"
import { fakeEvents, fakeTurn, partial, step } from "../support/fakes.ts"

const DONE = { text: "Done." }
const CALL = '{"name": "terminal", "arguments": {"command": "ls"}}'
const BROKEN = { text: '<tool_call>{"name": "terminal", "arguments": {' }

/** A test of how a turn went. */
const after = (title, run, check) => it.effect(title, () => Effect.map(Effect.suspend(run), check))

describe("calls", () => {
  after(
    "one written as text runs, and stays in the text for a template that drops calls",
    () => fakeTurn([{ text: `<tool_call>${CALL}</tool_call>` }, DONE]),
    ({ ran, prompts, answer }) => {
      expect(ran).toMatchObject([{ name: "terminal", arguments: '{"command":"ls"}' }])
      expect(prompts[1].messages[1]).toMatchObject({ content: expect.stringContaining(CALL), calls: ran })
      expect(answer.text).toBe("Done.")
    },
  )

  after(
    "broken markup goes back twice, and then ends the turn",
    () => fakeTurn([BROKEN]),
    ({ ending, prompts, ran, notes }) => {
      expect(ending).toBe("malformed_call")
      expect(notes).toEqual(Array(2).fill(expect.stringContaining("it did not run")))
      expect(prompts).toHaveLength(3)
      expect(ran).toEqual([])
    },
  )

  after(
    "a reply that is cut inside a call runs none of its calls, and is no answer",
    () => fakeTurn([step(10, { isCut: true }), { text: `<tool_call>${CALL}</tool_call>`, isCut: true }]),
    ({ ending, ran, notes, events }) => {
      expect(ending).toBe("output_limit")
      expect(ran).toEqual([])
      expect(notes).toEqual(Array(2).fill(expect.stringContaining("smaller pieces")))
      expect(events.of("Replied")[1]).toMatchObject({ finished: false, message: { calls: [] } })
    },
  )

  after(
    "markup beside a real call doesn't run",
    () => fakeTurn([step(10, { text: `<tool_call>${CALL}</tool_call>` }), DONE]),
    ({ ran }) => expect(ran).toMatchObject([{ arguments: '{"size":10}' }]),
  )

  after(
    "markup is the answer of a turn that has no tools",
    () => fakeTurn([BROKEN], { tools: [] }),
    ({ answer }) => expect(answer.text).toBe(BROKEN.text),
  )

  after(
    "a call written as text is not taken for an answer because a check would pass",
    () =>
      fakeTurn([{ text: CALL }, DONE], {
        gates: [{ reason: "verify", check: (answer) => Effect.succeed(Either.right(answer)) }],
      }),
    ({ answer }) => expect(answer.text).toBe("Done."),
  )

  for (const length of [1, 2, 3])
    after(
      `a cycle of ${length} is warned of in its fourth round, and stopped in its tenth`,
      () => fakeTurn([...Array.from({ length: 40 }, (_, at) => step(at % length)), DONE], { isRepetitive: true }),
      ({ ending, prompts, notes }) => {
        expect(ending).toBe("loop")
        expect(prompts).toHaveLength(10 * length)
        expect(notes).toEqual([expect.stringContaining("repeating")])
        expect(prompts[4 * length].messages.at(-1).content).toBe(notes[0])
      },
    )

  after(
    "a good call restores the second chances",
    () => fakeTurn([BROKEN, BROKEN, step(), BROKEN, { isCut: true }, DONE]),
    ({ ending }) => expect(ending).toBe("done"),
  )

  after(
    "an answer that fits the output schema is no call",
    () => fakeTurn([{ text: CALL }], { gates: [schemaGate('{"required": ["name"]}', "s.json")] }),
    ({ answer }) => expect(answer.structured).toEqual(JSON.parse(CALL)),
  )

  after(
    "one that doesn't fit it still runs",
    () => fakeTurn([{ text: CALL }, { text: '{"n": 1}' }], { gates: [schemaGate('{"required": ["n"]}', "s.json")] }),
    ({ ran }) => expect(ran).toHaveLength(1),
  )

  const withId = (size) => ({ calls: [{ ...step(size).calls[0], id: "same" }] })

  it.effect("an id is not used again after a compaction has removed it", () =>
    Effect.gen(function* () {
      const { history } = yield* fakeTurn([withId(9000), step(9000), DONE])
      const { events, ran } = yield* fakeTurn([withId(1), DONE], { history, window: 5000 })
      expect(events.of("Compacted")).toHaveLength(1)
      expect(ran[0].id).not.toBe("same")
    }),
  )

  it.effect("agents of one turn share no id", () =>
    Effect.gen(function* () {
      const events = fakeEvents()
      const runs = yield* Effect.forEach(
        ["a", "b", "b"],
        (agent) => fakeTurn([withId(1), step(), DONE], { events, agent }),
        {
          concurrency: 3,
        },
      )
      expect(new Set(runs.flatMap(({ ran }) => ran.map(({ id }) => id))).size).toBe(6)
    }),
  )
})

describe("gates", () => {
  const gate = (reason, judge) => ({ reason, check: (answer) => Effect.succeed(judge(answer)) })
  const objection = Either.left({ error: "No.", feedback: "Try again." })

  after(
    "an objection goes back twice, and then ends the turn",
    () => fakeTurn([DONE], { gates: [gate("verify", () => objection)] }),
    ({ ending, notes }) => {
      expect(ending).toBe("verify")
      expect(notes).toEqual(["Try again.", "Try again."])
    },
  )

  after(
    "an objection with no feedback ends it at once",
    () => fakeTurn([DONE], { gates: [gate("denied", () => Either.left({ error: "No." }))] }),
    ({ prompts }) => expect(prompts).toHaveLength(1),
  )

  after(
    "each gate gets the answer as the one before refined it",
    () =>
      fakeTurn([{ text: "a" }, { text: "b" }], {
        gates: [
          gate("verify", ({ text }) => Either.right({ text: `${text}!` })),
          gate("judge", (answer) => (answer.text === "b!" ? Either.right(answer) : objection)),
        ],
      }),
    ({ answer }) => expect(answer.text).toBe("b!"),
  )
})

describe("budgets", () => {
  const spending = step(10, { usage: { input: 100 }, cost: 1 })

  for (const [reason, limits] of Object.entries({
    turns: { max_turns: 5 },
    tokens: { token_budget: 500 },
    cost: { cost_budget: 5 },
  }))
    after(
      `no call is made once the ${reason} are spent, and the model is warned once`,
      () => fakeTurn([spending], { limits }),
      ({ ending, prompts, notes }) => {
        expect(ending).toBe(reason)
        expect(prompts).toHaveLength(5)
        expect(notes).toEqual([expect.stringContaining("nearly spent")])
      },
    )

  for (const [title, each, limit, warnedAt] of [
    ["at four fifths of a budget", 10, 200, 16],
    ["sooner, if one more step like the others would spend it", 30, 90, 2],
  ])
    after(
      `the one warning comes ${title}`,
      () => fakeTurn([step(10, { usage: { input: each } })], { limits: { token_budget: limit } }),
      ({ prompts, notes }) => {
        expect(notes).toEqual([expect.stringContaining(`${limit} tokens`)])
        expect(prompts[warnedAt].messages.at(-1).content).toBe(notes[0])
      },
    )

  it.effect("a late start spends none of the time", () =>
    Effect.gen(function* () {
      yield* TestClock.adjust("1 hour")
      const budgets = budgetsOf({ agent: { run_budget_seconds: 10 } }, 3_600_000)
      expect((yield* fakeTurn([DONE], { budgets })).ending).toBe("done")
    }),
  )

  test("with no config only the turns are limited", () =>
    expect(budgetsOf({}, 0).limits).toEqual({ turns: 500, time: Infinity, tokens: Infinity, cost: Infinity }))

  it.effect("no call is made once the time is spent", () =>
    Effect.gen(function* () {
      const running = yield* Effect.fork(
        fakeTurn([step(10, { takes: "4 seconds" })], { limits: { run_budget_seconds: 10 } }),
      )
      yield* TestClock.adjust("1 minute")
      const { ending, prompts } = yield* Fiber.join(running)
      expect(ending).toBe("time")
      expect(prompts).toHaveLength(3)
    }),
  )

  after(
    "usage with no price ends a turn that has a cost budget",
    () => fakeTurn([spending, step(10, { usage: { input: 100 } }), DONE], { limits: { cost_budget: 5 } }),
    ({ ending, prompts }) => {
      expect(ending).toBe("config")
      expect(prompts).toHaveLength(2)
    },
  )

  after(
    "without one it goes on, and the cost is left out",
    () => fakeTurn([spending, { ...DONE, usage: { input: 1 } }]),
    ({ ending, events }) => {
      expect(ending).toBe("done")
      expect(events.tally.costUsd).toBeUndefined()
    },
  )
})

describe("compaction", () => {
  const long = [step(9000), step(9000), step(9000)]
  const early = (summaries) => fakeTurn([...long, DONE], { window: 10_000, summaries })

  after(
    "keeps the task and the newest step",
    () => early(),
    ({ prompts }) =>
      expect(prompts[3].messages.map(({ content }) => content)).toEqual([
        "The task.",
        expect.stringContaining("The notes."),
        "",
        expect.stringContaining("output 3"),
      ]),
  )

  after(
    "keeps as many whole steps as fit in a quarter of the window, and has only the rest summed up",
    () => fakeTurn([step(19_000), step(2000), step(2000), step(2000), DONE], { window: 10_000 }),
    ({ events, summaryPrompts: [{ messages, tools }] }) => {
      expect(events.of("Compacted")).toMatchObject([{ kept: 6 }])
      expect(messages[0].content.match(/output \d/g)).toEqual(["output 1"])
      expect(tools).toEqual([])
    },
  )

  after(
    "cuts the longest messages for the summary, so that every step leaves a trace",
    () => fakeTurn([step(90_000), step(3000), step(90_000), step(20_000), partial("context_overflow"), DONE]),
    ({ summaryPrompts: [{ messages }] }) =>
      expect(messages[0].content).toMatch(/output 1.*output 2 x{2991}\n.*output 3/s),
  )

  after(
    "is not done for next to no gain",
    () => fakeTurn([step(10), step(40_000), DONE], { window: 10_000 }),
    ({ summaryPrompts }) => expect(summaryPrompts).toEqual([]),
  )

  after(
    "drops the recent steps too after a second refusal, and gives up after a third",
    () => fakeTurn([...long, partial("context_overflow")]),
    ({ ending, events }) => {
      expect(events.of("Compacted").map(({ kept }) => kept)).toEqual([2, 0])
      expect(events.of("Retrying")).toEqual([])
      expect(ending).toBe("context_overflow")
    },
  )

  after(
    "learns the real window from a refusal, and stays within it",
    () => fakeTurn([...long, partial("context_overflow"), step(3000), step(12_000), DONE]),
    ({ prompts }) => expect(prompts.slice(4).map(({ messages }) => messages.length)).toEqual([4, 6, 4]),
  )

  for (const failures of [["auth"], ["context_overflow", "auth"]])
    after(
      `is no answer to the last of ${failures}`,
      () => fakeTurn([...long, ...failures.map(partial), DONE]),
      ({ ending }) => expect(ending).toBe("auth"),
    )

  after(
    "follows the provider's count where that is higher than the estimate",
    () => fakeTurn([step(6000), step(6000, { usage: { cache_write: 9000 } }), DONE], { window: 10_000 }),
    ({ summaryPrompts }) => expect(summaryPrompts).toHaveLength(1),
  )

  after(
    "and where it is lower",
    () => fakeTurn([...long.map((each) => ({ ...each, usage: { input: 100 } })), DONE], { window: 10_000 }),
    ({ summaryPrompts }) => expect(summaryPrompts).toEqual([]),
  )

  after(
    "asks for the summary with a shorter transcript each time that it is too long",
    () => early([partial("context_overflow"), partial("context_overflow"), { text: "At last." }]),
    ({ summaryPrompts, events }) => {
      const [first, second, third] = summaryPrompts.map(({ messages }) => messages[0].content.length)
      expect(second).toBeLessThan(first * 0.6)
      expect(third).toBeLessThan(second * 0.6)
      expect(events.of("Compacted")[0].summary).toBe("At last.")
    },
  )

  for (const [what, summary] of Object.entries({
    "always too long": partial("context_overflow"),
    ...Object.fromEntries(
      "empty_reply refusal output_limit stream_cut rejected malformed_call overloaded timeout connection"
        .split(" ")
        .map((reason) => [`lost to ${reason}`, partial(reason)]),
    ),
    blank: { text: " \n" },
    cut: { text: "So far", isCut: true },
    "a call": step(10, { text: "Let me look." }),
    "a call written as text": { text: `<tool_call>${CALL}</tool_call>` },
    "a server's error": { failure: new RateLimited({ reason: "server_error", message: "" }) },
  }))
    after(
      `goes on from an excerpt when the summary is ${what}`,
      () => early([summary]),
      ({ ending, events, summaryPrompts }) => {
        expect(ending).toBe("done")
        expect(summaryPrompts).toHaveLength(what === "always too long" ? 3 : 1)
        expect(events.of("Compacted")[0].summary).toMatch(/output 1.*output 2/s)
        expect(events.of("Compacted")[0].summary.length).toBeLessThan(8000)
      },
    )

  after(
    "loses no history to a billing wall",
    () => early([{ failure: new RateLimited({ reason: "billing", message: "" }) }]),
    ({ ending, events }) => {
      expect(ending).toBe("billing")
      expect(events.of("Compacted")).toEqual([])
    },
  )

  after(
    "tells readers to drop the text of a reply that ran into the window's end",
    () => fakeTurn([...long, { text: "and 🚀", ...partial("context_overflow") }, DONE]),
    ({ ending, events }) => {
      expect(ending).toBe("done")
      expect(events.of("Retrying")).toMatchObject([{ reason: "context_overflow", discardChars: 5 }])
    },
  )

  for (const _tag of ["Retrying", "FellBack"])
    after(
      `and not the text that they dropped at ${_tag}`,
      () =>
        fakeTurn([
          ...long,
          { after: [{ _tag: "Text", text: "lost" }, { _tag }], text: "ab", ...partial("context_overflow") },
          DONE,
        ]),
      ({ events }) => expect(events.of("Retrying").at(-1).discardChars).toBe(2),
    )

  after(
    "is tried once after an unknown refusal of a grown prompt",
    () => fakeTurn([...long, partial("rejected")]),
    ({ ending, summaryPrompts, prompts }) => {
      expect(ending).toBe("rejected")
      expect(summaryPrompts).toHaveLength(1)
      expect(prompts).toHaveLength(5)
    },
  )

  after(
    "even if it grew in one step",
    () => fakeTurn([step(30_000), partial("rejected"), DONE]),
    ({ events }) => expect(events.of("Compacted")).toMatchObject([{ kept: 0 }]),
  )

  after(
    "but not of a short one",
    () => fakeTurn([step(), step(), partial("rejected"), DONE]),
    ({ ending }) => expect(ending).toBe("rejected"),
  )

  after(
    "nor when it is turned off",
    () => fakeTurn([...long, partial("context_overflow"), DONE], { mayCompact: false }),
    ({ ending }) => expect(ending).toBe("context_overflow"),
  )
})
