import { expect, it } from "@effect/vitest"
import { Clock, Effect, Fiber, TestClock } from "effect"
import { Partial, RateLimited } from "../../src/domain/failure.ts"
import { anthropic } from "../../src/model/dialects/anthropic.ts"
import { chat } from "../../src/model/dialects/chat.ts"
import { responses } from "../../src/model/dialects/responses.ts"
import { Draft } from "../../src/model/draft.ts"
import { makeReplyParser } from "../../src/model/reply-parser.ts"
import { withRetries } from "../../src/model/retry.ts"
import { watchForStall } from "../../src/model/stall.ts"
import { budgetsOf, withinTime } from "../../src/turn/budgets.ts"
import { makeLoopDetector } from "../../src/turn/loop-detector.ts"
import { framesOf } from "../support/wire.ts"

/** When each attempt was made, for a call that always fails so. */
const attemptTimes = (failure, waitsOut = []) =>
  Effect.gen(function* () {
    const [began, times] = [yield* Clock.currentTimeMillis, []]
    const attempt = Effect.flatMap(Clock.currentTimeMillis, (now) => times.push(now - began) && Effect.fail(failure))
    const fiber = yield* Effect.fork(Effect.flip(withRetries(attempt, { retries: 3, waitsOut }, () => Effect.void)))
    yield* TestClock.adjust("1 hour")
    expect(yield* Fiber.join(fiber)).toBe(failure)
    return times
  })

const limited = (reason, retryAfterMs?) => new RateLimited({ reason, message: "", retryAfterMs })

it.effect("the three waits after a 429 outlast a minute; other faults start at half a second", () =>
  Effect.gen(function* () {
    expect((yield* attemptTimes(limited("rate_limit")))[3]).toBeGreaterThan(60_000)
    const [, second, , fourth] = yield* attemptTimes(new Partial({ reason: "stream_cut", message: "" }))
    expect(second).toBeGreaterThanOrEqual(500)
    expect(fourth).toBeLessThanOrEqual(4375)
  }),
)

it.effect("Retry-After is obeyed up to a minute; a longer one, or a billing wall, is not retried", () =>
  Effect.gen(function* () {
    expect(yield* attemptTimes(limited("overloaded", 60_000))).toEqual([0, 60_000, 120_000, 180_000])
    expect(yield* attemptTimes(limited("overloaded", 60_001))).toEqual([0])
    expect(yield* attemptTimes(limited("billing"))).toEqual([0])
  }),
)

it.effect("an overload is waited out for a minute, in as many attempts as fit", () =>
  Effect.gen(function* () {
    const times = yield* attemptTimes(limited("overloaded"), ["overloaded"])
    expect(times).toHaveLength(8)
    expect(times.at(-1)).toBe(60_000)
    expect(yield* attemptTimes(limited("overloaded", 10_000), ["overloaded"])).toHaveLength(7)
    expect(yield* attemptTimes(limited("overloaded", 0), ["overloaded"])).toHaveLength(121)
    expect(yield* attemptTimes(limited("timeout"), ["overloaded"])).toHaveLength(4)
  }),
)

it.effect.each([
  ["anthropic_messages", 1],
  ["codex_responses", 1],
  ["chat_completions", 0],
])("in %s, keep-alives are life while the model thinks, and not while it speaks", ([name, thinks]) =>
  Effect.gen(function* () {
    const { content } = framesOf[name]({ thought: "hm", text: "a" }, 0)
    const draft = new Draft()
    const parser = makeReplyParser(
      draft,
      { anthropic_messages: anthropic, codex_responses: responses, chat_completions: chat }[name].reader(draft),
    )
    const watch = yield* Effect.fork(watchForStall(draft, 2000, () => false))
    const afterPings = (frames) =>
      Effect.forEach([frames.join(""), ...Array(5).fill(": ping\n\n")], (bytes) => {
        parser.feed(Buffer.from(bytes))
        return TestClock.adjust("1 second")
      })
    yield* afterPings(content.slice(0, thinks + 1))
    expect(watch.unsafePoll()).toBeNull()
    yield* afterPings(content.slice(thinks + 1))
    expect(watch.unsafePoll()?._tag).toBe("Failure")
  }),
)

it.effect("a stall is counted from the last content, and not while our own reader is slow", () =>
  Effect.gen(function* () {
    const draft = new Draft()
    let isHeldUp = true
    const watch = yield* Effect.fork(watchForStall(draft, 10_000, () => isHeldUp))
    yield* TestClock.adjust("15 seconds")
    isHeldUp = false
    yield* TestClock.adjust("9 seconds")
    draft.addText("more")
    yield* TestClock.adjust("9 seconds")
    expect(watch.unsafePoll()).toBeNull()
    yield* TestClock.adjust("2 seconds")
    expect((yield* Effect.flip(Fiber.join(watch))).reason).toBe("timeout")
  }),
)

it.effect("a finished reply whose stream stays open is no stall", () =>
  Effect.gen(function* () {
    const draft = new Draft()
    draft.end("stop", "stop")
    const watch = yield* Effect.fork(watchForStall(draft, 180_000, () => false))
    yield* TestClock.adjust("4 seconds")
    expect(watch.unsafePoll()?._tag).toBe("Success")
  }),
)

it.effect("the time budget counts from the run's start", () =>
  Effect.gen(function* () {
    yield* TestClock.adjust("4 seconds")
    const work = yield* Effect.fork(withinTime(Effect.never, budgetsOf({ agent: { run_budget_seconds: 10 } }, 0)))
    yield* TestClock.adjust(5999)
    expect(work.unsafePoll()).toBeNull()
    yield* TestClock.adjust(1)
    expect((yield* Effect.flip(Fiber.join(work))).reason).toBe("time")
  }),
)

it.effect("calls that differ only in where their output is stored are the same", () =>
  Effect.gen(function* () {
    const repeat = (resultsOf) => {
      const check = makeLoopDetector()
      return Effect.isFailure(Effect.forEach([...Array(10).keys()], (number) => check(resultsOf(number))))
    }
    const result = (more) => ({ call: { name: "t", arguments: "" }, output: "", durationMs: 0, ...more })
    expect(yield* repeat((number) => [result({ output: `see /${number}`, outputFile: `/${number}` })])).toBe(true)
    expect(yield* repeat((number) => [result({ call: { name: "t", arguments: `[${number}]` } })])).toBe(false)
    expect(yield* repeat(() => [result(), result({ durationMs: 1000 })])).toBe(false)
  }),
)

it.effect("the same slow call is polling, and the same quick one a loop", () =>
  Effect.gen(function* () {
    const repeat = (durationMs) => {
      const check = makeLoopDetector()
      return Effect.isFailure(
        Effect.forEach(Array(10).fill(0), () =>
          check([{ call: { name: "t", arguments: "" }, output: "", durationMs }]),
        ),
      )
    }
    expect(yield* repeat(1000)).toBe(false)
    expect(yield* repeat(5)).toBe(true)
  }),
)
