import * as fs from "node:fs"
import { join } from "node:path"
import { Chunk, Effect, Fiber, Stream } from "effect"
import { expect, onTestFinished, test } from "vitest"
import * as effectful from "../../dist/effect.js"
import { openSession, run } from "../../dist/index.js"
import { call, DONE, HERMES, isAlive, KEY, STUBBORN, setUp, shell, until } from "../support/harness.ts"

const embed = async (...args: Parameters<typeof setUp>) => {
  const t = await setUp(...args)
  return { ...t, options: { cwd: t.cwd, env: t.env } }
}

const tool = (name, execute, more = {}) => ({
  name,
  description: "A tool of the caller's.",
  parameters: { type: "object", properties: { id: { type: "number" } }, required: ["id"] },
  execute,
  ...more,
})

test("the events are those of the command, and the result is the last of them", async () => {
  const t = await embed(({ results }) => (results.length ? DONE : shell(`echo ${KEY}`)))
  const turn = run({ ...t.options, query: "Do the job." })
  const events = []
  for await (const event of turn) events.push(event)
  const shapes = (all) => all.map((event) => [event.type, Object.keys(event).sort()])
  expect(shapes(events)).toEqual(shapes((await t.chat()).events))
  expect(await turn.result).toBe(events.at(-1))
  expect(JSON.stringify(events)).not.toContain(KEY)
})

test.each([
  [{}, /query/],
  [{ query: " " }, /query/],
  [{ query: "x", maxTurns: 3 }, /maxTurns/],
  [{ query: "x", cwd: 3 }, /cwd/],
  [{ query: "x", signal: {} }, /signal/],
  [{ query: "x", tools: [tool("a", "text")] }, /tools\.0\.execute/],
  [{ query: "x", tools: [tool("a b", String)] }, /tools\.0\.name/],
  [{ query: "x", tools: [tool("a", String), tool("a", String)] }, /same name/],
])("the misused options %j are a TypeError", (options, message) => {
  expect(() => run(options)).toThrow(TypeError)
  expect(() => run(options)).toThrow(message)
})

test("a bad config value or folder is an InitFailed: a result from run, a rejection from openSession", async () => {
  const t = await embed([DONE])
  const options = { ...t.options, config: { agent: { max_turns: "many" } } }
  expect((await run({ ...options, query: "Go." }).result).failure).toMatchObject({
    type: "InitFailed",
    reason: "config",
  })
  await expect(openSession(options)).rejects.toMatchObject({ name: "InitFailed", reason: "config" })
  expect((await run({ ...t.options, cwd: join(t.cwd, "none"), query: "Go." }).result).error).toMatch(/no folder/)
  expect(t.requests).toEqual([])
})

test("a caller's tool that throws, hangs, gives no text or gets bad arguments is an error result", async () => {
  const names = ["good", "throws", "hangs", "mute"]
  const t = await embed([
    { calls: [...names.map((name) => ({ name, args: { id: "7" } })), { name: "good", args: {} }] },
    DONE,
  ])
  let wasAborted = false
  const hang = (_, { signal }) => new Promise(() => signal.addEventListener("abort", () => (wasAborted = true)))
  const tools = [
    tool("good", ({ id }) => `got ${id + 1}`),
    tool("throws", () => Promise.reject(new Error("no such ticket"))),
    tool("hangs", hang, { timeout: 0.01 }),
    tool("mute", () => undefined),
  ]
  expect((await run({ ...t.options, query: "Go.", tools }).result).exit_code).toBe(0)
  expect(t.requests[1].results.join("\n")).toMatch(
    /^got 8\n.*no such ticket\n.*no answer.*\n.*not text.*\nBad arguments.*id/,
  )
  expect(wasAborted).toBe(true)
})

test("approve is asked about all but reads, and only true lets a call run", async () => {
  const t = await embed([call("read_file", { path: "." }), shell("touch a"), shell("touch b"), shell("touch c"), DONE])
  const asked = []
  const approve = ({ input }) => {
    if (asked.push(input.command) === 3) throw new Error("broken")
    return input.command === "touch a"
  }
  const { denials } = await run({ ...t.options, query: "Go.", approve }).result
  expect(asked).toEqual(["touch a", "touch b", "touch c"])
  expect(fs.readdirSync(t.cwd)).toEqual(["a"])
  expect(denials.map(({ rule }) => rule)).toEqual(["caller", "caller"])
})

test("leaving the loop cancels the turn before the call that it last saw", async () => {
  const t = await embed([shell("touch ran")])
  const turn = run({ ...t.options, query: "Go." })
  for await (const event of turn) if (event.type === "tool_use") break
  expect(await turn.result).toMatchObject({ exit_code: 130, failure: { reason: "cancelled" } })
  expect(t.has("ran")).toBe(false)
})

test("the result can be awaited inside the loop, and an aborted signal starts nothing", async () => {
  const t = await embed([DONE])
  expect((await run({ ...t.options, query: "Go.", signal: AbortSignal.abort() }).result).exit_code).toBe(130)
  expect(t.requests).toEqual([])
  const turn = run({ ...t.options, query: "Go." })
  for await (const _ of turn) expect((await turn.result).exit_code).toBe(0)
})

test("an abort ends a prompt's own command, and the session goes on with its background ones", async () => {
  const t = await embed([shell("echo $$ > job; exec sleep 60", { background: true }), DONE, shell(STUBBORN), DONE])
  const session = await openSession(t.options)
  onTestFinished(session.close)
  await session.prompt("One.").result
  const stop = new AbortController()
  const second = session.prompt("Two.", { signal: stop.signal })
  const [foreground, job] = [await t.stubbornPid(), Number(await until(() => t.has("job") && t.read("job")))]
  stop.abort()
  expect((await second.result).exit_code).toBe(130)
  expect([foreground, job].filter(isAlive)).toEqual([job])
  expect(await session.prompt("Three.").result).toMatchObject({ exit_code: 0, turns: 1, session_id: session.id })
  expect(t.requests.at(-1).text).toMatch(/One\..*Finished\..*Two\..*interrupted.*Three\./s)
  expect((await t.chat(["-r", session.id])).ending).toBe("1 InitFailed session")

  await session.close()
  expect(isAlive(job)).toBe(false)
  expect((await session.prompt("Four.").result).failure.reason).toBe("session")
  expect((await t.chat(["-r", session.id])).ending).toBe("0")
  expect(t.requests.at(-1).body.messages.slice(1, -2)).toEqual(t.requests.at(-2).body.messages.slice(1))
})

test("prompts take turns, and closing cancels the one that runs and those that wait", async () => {
  const t = await embed([{ text: "Slow", fault: "stall" }])
  const session = await openSession(t.options)
  const turns = [session.prompt("One."), session.prompt("Two.")]
  await until(() => t.requests.length)
  turns.push(session.prompt("Three."))
  await session.close()
  for (const turn of turns) expect((await turn.result).exit_code).toBe(130)
  expect(t.requests).toHaveLength(1)
})

test("a program that embeds runs keeps its globals and its output, and ends by itself", async () => {
  const t = await embed(({ results }) => (results.length ? DONE : shell("sleep 60 &")), {
    config: { toolsets: ["terminal", "nonsense"] },
  })
  const program = `
    const state = () => JSON.stringify([Reflect.ownKeys(globalThis).map(String), process.env, process.eventNames().map(String), Error.stackTraceLimit])
    const before = state()
    const { run } = await import(${JSON.stringify(join(HERMES, "../index.js"))})
    const { exit_code } = await run({ query: "Go." }).result
    console.log(exit_code, state() === before || state().split(",").filter((each) => !before.includes(each)))`
  expect(await t.launch("node", ["--input-type=module", "-e", program]).done).toMatchObject({
    code: 0,
    stdout: "0 true\n",
    stderr: "",
  })
})

test("the Effect entry has a Stream, typed failures, and interruption that cleans up", async () => {
  const t = await embed([
    call("ticket", { id: 1 }),
    DONE,
    { status: 429, headers: { "retry-after": "90" } },
    shell(STUBBORN),
  ])
  const program = Effect.gen(function* () {
    const session = yield* effectful.openSession({
      ...t.options,
      tools: [tool("ticket", () => Effect.succeed("open"))],
    })
    const events = Chunk.toArray(yield* Stream.runCollect(session.prompt("One.").events))
    expect(events.map(({ type }) => type)).toEqual(["system", "tool_use", "tool_result", "text", "result"])
    const wait = yield* Effect.catchTag(session.prompt("Two.").result, "RateLimited", (error) =>
      Effect.succeed(error.retryAfterMs),
    )
    expect(wait).toBe(90_000)
    const fiber = yield* Effect.fork(session.prompt("Three.").result)
    const pid = yield* Effect.promise(t.stubbornPid)
    yield* Fiber.interrupt(fiber)
    expect(isAlive(pid)).toBe(false)
    return session.id
  })
  const id = await Effect.runPromise(Effect.scoped(program))
  expect(await t.json(["sessions", "show", id])).toMatchObject({ runs: 3, end_reason: "cancelled" })
})
