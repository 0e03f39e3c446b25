import { describe, expect, it } from "@effect/vitest"
import { Clock, Deferred, Effect, Fiber } from "effect"
import { makeMasker } from "../../src/config/mask.ts"
import { Events } from "../../src/domain/events.ts"
import { Partial } from "../../src/domain/failure.ts"
import { note } from "../../src/domain/history.ts"
import { Host, makeHost } from "../../src/host/host.ts"
import { openLiveModel } from "../../src/model/open.ts"
import { fakeEvents, TOOLS } from "../support/fakes.ts"
import { DONE, startProvider } from "../support/provider.ts"
import { DIALECTS, sse } from "../support/wire.ts"

const host = makeHost({}, "/")

const serve = (script) =>
  Effect.acquireRelease(
    Effect.promise(() => startProvider(script)),
    ({ close }) => Effect.sync(close),
  )

/** The real Model in this process, against a scripted server. */
const open = Effect.fnUntraced(function* (script, entry = {}, { events = fakeEvents(), choice, ...config } = {}) {
  const { url, requests } = yield* serve(script)
  const model = { provider: "custom", default: "m", api_key: "k", base_url: url, ...entry }
  const settings = {
    config: { model, agent: { api_max_retries: 0 }, ...config },
    env: {},
    host,
    home: { path: "/none" },
  }
  const provided = (work) => work.pipe(Effect.provideService(Events, events), Effect.provideService(Host, host))
  const { service } = yield* provided(openLiveModel(settings, makeMasker([]), choice))
  const ask = (messages = [note("Go.")], more = {}) =>
    provided(service.complete({ system: "s", messages, tools: TOOLS, purpose: "step", ...more }, Effect.void))
  return { ask, service, requests, events }
})

const live = (title, body) => it.scopedLive(title, () => Effect.gen(body))
const refusal = (message, status = 400) => ({ status, body: { error: { message } } })
const chunk = (delta, more = {}) => ({ body: sse({ choices: [{ delta, finish_reason: "stop" }], ...more }) })

const IMAGE = { mediaType: "image/png", base64: "UElYRUxT" }
const round = (reply = {}, result = {}) => [
  note("Go."),
  { role: "assistant", content: "", ...reply, calls: ["1", "2"].map((id) => ({ id, name: "t", arguments: "{}" })) },
  ...["1", "2"].map((callId) => ({ role: "tool", callId, name: "t", content: "out", isError: false, ...result })),
]

describe.each(DIALECTS)("%s", (api_mode) => {
  live("a tool's images reach the model, after every result", function* () {
    const { ask, requests } = yield* open([DONE], { api_mode })
    yield* ask(round({}, { images: [IMAGE] }))
    expect(requests[0].text.split(IMAGE.base64)).toHaveLength(3)
    expect(requests[0].body.messages?.at(-1).role ?? "user").toBe("user")
  })

  live("a note stands in for them once the provider has refused them", function* () {
    const { ask, requests } = yield* open([refusal("image input is not supported", 500), DONE], { api_mode })
    yield* ask(round({}, { images: [IMAGE] }))
    expect(requests[1].text).not.toContain(IMAGE.base64)
    expect(requests[1].text).toContain("image is left out")
  })

  live("calls that were written as text go back beside the reply's reasoning", function* () {
    const { ask, requests } = yield* open([{ thought: "an idea", text: "<call>" }, DONE], { api_mode })
    const { message } = yield* ask()
    yield* ask(round(message))
    expect(requests[1].text).toContain("an idea")
    expect(requests[1].text).toContain("<call>")
    expect(requests[1].results).toEqual(["out", "out"])
  })
})

describe("several agents at once", () => {
  const AGENTS = ["a", "b", "c"]

  live("each sends its own prompt, and encodes an old message only once", function* () {
    const { ask, requests } = yield* open([DONE])
    const reads = { a: 0, b: 0, c: 0 }
    const converse = Effect.fnUntraced(function* (agent) {
      const counted = Object.defineProperty(note(""), "content", { get: () => ++reads[agent] && `I am ${agent}.` })
      const messages = [counted]
      for (let step = 0; step < 12; step++) messages.push((yield* ask(messages, { agent })).message, note(agent))
    })
    yield* Effect.forEach(AGENTS, converse, { concurrency: 3 })
    for (const agent of AGENTS) {
      expect(requests.filter(({ text }) => text.includes(`I am ${agent}.`))).toHaveLength(12)
      expect(reads[agent]).toBeLessThanOrEqual(3)
    }
  })

  live("one outage uses up one fallback", function* () {
    const spares = [yield* serve([DONE]), yield* serve([DONE])]
    const fallback_providers = spares.map(({ url }) => ({ provider: "custom", model: "spare", base_url: url }))
    const { ask } = yield* open([{ status: 529 }], {}, { fallback_providers })
    yield* Effect.forEach(AGENTS, (agent) => ask([note(agent)], { agent }), { concurrency: 3 })
    expect(spares.map(({ requests }) => requests.length)).toEqual([3, 0])
  })
})

live("no more of a reply is read until what came has been delivered", function* () {
  const [reached, released] = [yield* Deferred.make(), yield* Deferred.make()]
  const events = fakeEvents(Effect.zipRight(Deferred.succeed(reached, "held"), Deferred.await(released)))
  const text = Array(300).fill("x".repeat(1000))
  const { ask } = yield* open([{ text }], {}, { events })
  const asking = yield* Effect.fork(ask())
  expect(yield* Effect.raceFirst(Deferred.await(reached), Fiber.join(asking))).toBe("held")
  expect(events.of("Spent")).toEqual([])
  yield* Deferred.succeed(released, undefined)
  expect((yield* Fiber.join(asking)).message.content).toBe(text.join(""))
})

describe("patience", () => {
  const hurried = Object.assign(Object.create(Clock.make()), {
    sleep: () => Effect.sleep(0).pipe(Effect.withClock(Clock.make())),
  })
  const attemptsWith = Effect.fnUntraced(function* (config, entry?) {
    const { ask, events } = yield* open([{ status: 503 }], entry, config)
    yield* Effect.flip(Effect.withClock(ask(), hurried))
    return events.of("Retrying").length
  })

  live("is for the last provider alone, and only by default", function* () {
    const fallback_providers = [{ provider: "custom", model: "spare", base_url: (yield* serve([{ status: 503 }])).url }]
    expect(yield* attemptsWith({ agent: {}, fallback_providers })).toBe(3 + 7)
    expect(yield* attemptsWith({ agent: { api_max_retries: 3 } })).toBe(3)
  })

  live("is not for a local server that is down", function* () {
    const gone = yield* Effect.scoped(serve([DONE]))
    expect(yield* attemptsWith({ agent: {} }, { base_url: gone.url })).toBe(3)
  })
})

live("thinking that is refused is left out, once and for good", function* () {
  const bound = refusal("The thinking block is bound to a different conversation.")
  const { ask, requests } = yield* open([{ thought: "an idea", text: "a" }, bound, DONE, bound], {
    api_mode: "anthropic_messages",
  })
  const messages = round((yield* ask()).message)
  yield* ask(messages)
  expect(yield* Effect.flip(ask(messages))).toBeInstanceOf(Partial)
  expect(requests.map(({ text }) => text.includes("an idea"))).toEqual([false, true, false, false])
})

for (const [delta, echo] of [
  [{ reasoning: "hm", content: "a" }, { reasoning: "hm" }],
  [{ reasoning_content: "hm", content: "a" }, { reasoning_content: "hm" }],
  [
    {
      content: [
        { type: "thinking", thinking: [{ type: "text", text: "hm" }] },
        { type: "text", text: "a" },
      ],
    },
    {},
  ],
])
  live(`reasoning goes back as it came: ${Object.keys(delta)[0]}`, function* () {
    const { ask, requests } = yield* open([chunk(delta)])
    yield* ask([note("Go."), (yield* ask()).message, note("More.")])
    expect(requests[1].body.messages[2]).toEqual({ role: "assistant", content: delta.content, ...echo })
  })

live("a model that is known not to see gets a note for a tool's image", function* () {
  const { ask, requests, service } = yield* open([DONE], { provider: "deepseek", default: "deepseek-v4-pro" })
  yield* ask(round({}, { images: [IMAGE] }))
  expect(service.canSee()).toBe(false)
  expect(requests[0].results[0]).toContain("image is left out")
})

live("Nous gets cache marks for Claude, and OpenCode a session header that stays", function* () {
  const nous = yield* open([DONE], { provider: "nous", default: "anthropic/claude-x" })
  const go = yield* open([DONE], { provider: "opencode-go", default_headers: { "User-Agent": "mine" } })
  yield* Effect.all([nous.ask(), go.ask(), go.ask()])
  expect(nous.requests[0].text).toContain("cache_control")
  expect(go.requests[0].headers).toMatchObject({ "user-agent": "mine", "x-opencode-session": expect.any(String) })
  expect(go.requests[1].headers["x-opencode-session"]).toBe(go.requests[0].headers["x-opencode-session"])
})

live("a local server that is asked for its model gives its window too", function* () {
  const { service } = yield* open([DONE], { default: undefined })
  expect(service.contextLength()).toBe(32_768)
})

describe("cost", () => {
  const PRICED = { pricing: { input: 1e6, output: 0 }, context_length: 5000 }
  const costOf = Effect.fnUntraced(function* (script, entry, config?) {
    const { ask, events } = yield* open(script, entry, config)
    for (const _ of script) yield* Effect.either(ask())
    return events.tally.costUsd
  })

  live("adds the upstream's to OpenRouter's fee", function* () {
    const usage = { prompt_tokens: 1, cost: 1, is_byok: true, cost_details: { upstream_inference_cost: 20 } }
    expect(yield* costOf([chunk({ content: "a" }, { usage })])).toBe(21)
  })

  live("is left out after a reply with no counts, but not after an error", function* () {
    expect(yield* costOf([DONE, chunk({ content: "a" })], PRICED)).toBeUndefined()
    const failed = { body: sse({ choices: [{ delta: { content: "a" }, finish_reason: "error" }] }) }
    expect(yield* costOf([DONE, { status: 500 }, failed], PRICED)).toBe(20)
  })

  live("and limits are a chosen model's own", function* () {
    expect(yield* costOf([DONE], PRICED, { choice: { model: "other", provider: "custom" } })).toBeUndefined()
    const { service } = yield* open(
      [DONE],
      { ...PRICED, provider: "anthropic" },
      { choice: { model: "claude-haiku-4-5" } },
    )
    expect(service.contextLength()).toBe(200_000)
  })
})

for (const [what, entry, reply, ending] of [
  [
    "a cap at the window's edge",
    { context_length: 8192 },
    { ending: "cap", usage: { input: 8100, output: 92 } },
    "context_overflow",
  ],
  ["a cap before it", { context_length: 8192 }, { ending: "cap", usage: { input: 4000 } }, "output_limit"],
  ["Ollama's count far below the prompt", { provider: "ollama" }, { usage: { input: 2048 } }, "context_overflow"],
  ["Ollama's full count", { provider: "ollama" }, { usage: { input: 7000 } }, "whole"],
  ["another server's low count", {}, { usage: { input: 2048 } }, "whole"],
  ["a cap in a call written as text", {}, { text: '<tool_call>\n{"name": "t', ending: "cap" }, "cut in a call"],
])
  live(`${what} is ${ending}`, function* () {
    const { ask } = yield* open([{ text: "a", ...reply }], entry)
    const got = yield* Effect.match(ask([note("word ".repeat(7000))]), {
      onFailure: ({ reason }) => reason,
      onSuccess: ({ isCutInCall }) => (isCutInCall ? "cut in a call" : "whole"),
    })
    expect(got).toBe(ending)
  })

for (const [model, isKept] of [
  ["claude-haiku-4-5", true],
  ["claude-opus-5-5", false],
])
  live(`after a compaction, the thinking of ${model} is ${isKept ? "kept" : "dropped"}`, function* () {
    const { ask, requests } = yield* open([{ thought: "an idea", text: "a" }], {
      api_mode: "anthropic_messages",
      default: model,
    })
    yield* ask(round((yield* ask()).message).toSpliced(1, 0, note("A summary.")))
    expect(requests[1].text.includes("an idea")).toBe(isKept)
  })

live("a refusal names its category", function* () {
  const body = { content: [], stop_reason: "refusal", stop_details: { category: "cyber" } }
  const { ask } = yield* open([{ body }], { api_mode: "anthropic_messages" })
  expect((yield* Effect.flip(ask())).message).toContain("(cyber)")
})
