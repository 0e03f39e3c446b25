import { once } from "node:events"
import * as fs from "node:fs"
import { expect, test } from "vitest"
import { call, DONE, KEY, readStream, setUp, shell, until, WORKER } from "../support/harness.ts"

const CHAT = '"$HERMES" chat -q hi --format stream-json'

test("a turn streams its text and tools, and ends with the final answer alone", async () => {
  const t = await setUp(
    [
      { text: "Reading. ", ...call("read_file", { path: "a" }) },
      { text: ["It says ", "one."], usage: { cached: 7 } },
    ],
    { files: { a: "one\n" } },
  )
  const run = await t.chat()
  expect(run.events.map(({ type }) => type)).toEqual(["system", "text", "tool_use", "tool_result", "text", "result"])
  expect(run.events[0]).toMatchObject({ model: "scripted", provider: "custom", cwd: t.cwd })
  expect(run.result).toMatchObject({
    text: "It says one.",
    turns: 2,
    tokens: { input: 40, output: 10, cache_read: 7, total: 57 },
  })
  expect([t.provider.stats.connections, t.requests[0].headers.authorization]).toEqual([1, `Bearer ${KEY}`])
  expect(Object.keys(t.requests[0].body).sort()).toEqual(["messages", "model", "stream", "stream_options", "tools"])
  expect(Buffer.byteLength(t.requests[0].text)).toBeLessThan(4300)
})

test("lines hold no Unicode line break and no half of a surrogate pair", async () => {
  const t = await setUp([shell("echo \ud800"), { text: ["a\u2028b\u0085\ud83d", "\ude80 \udc00"] }])
  const run = await t.chat()
  expect(run.stdout).not.toMatch(/[\u2028\u0085]|\\ud[89a-f]/)
  expect([run.text, run.result.text]).toEqual(["a\u2028b\u0085🚀 \ufffd", "a\u2028b\u0085🚀 \ufffd"])
})

test("a long output is cut for the stream and the model, and stored whole", async () => {
  const t = await setUp([shell("seq 200000"), DONE])
  const run = await t.chat()
  expect(run.tools[0]).toMatchObject({ truncated: true, output: expect.stringMatching(/^1\n2\n.*200000\n$/s) })
  expect([...run.tools[0].output]).toHaveLength(5000)
  expect([...t.requests[1].results[0]]).toHaveLength(50_000)
  expect(t.read(t.requests[1].results[0].match(/is in (\S+)/)[1]).split("\n")).toHaveLength(200_001)
})

test("a flood is stored up to the limit, with its end", async () => {
  const t = await setUp([shell("yes 0123456789 | head -c 60000000; echo; echo last-line"), DONE])
  expect((await t.chat()).tools[0].output).toMatch(/last-line\n$/)
  const stored = t.read(t.requests[1].results[0].match(/is in (\S+)/)[1])
  expect(stored.length).toBeLessThanOrEqual(16 * 2 ** 20)
  expect(stored.slice(-300_000)).toMatch(/bytes were not kept.*last-line\n$/s)
})

test("a reply past the limit ends the run", async () => {
  const t = await setUp([{ text: Array(18).fill("x".repeat(2 ** 20)) }])
  expect((await t.hermes(["chat", "-Q", "-q", "hi"])).stderr).toContain("over the limit of 16 MiB")
})

test("a slow reader loses nothing", async () => {
  const text = Array.from({ length: 500 }, (_, at) => String(at).padEnd(2000, "."))
  const { child, finished } = (await setUp([{ text }])).startChat()
  child.stdout.pause()
  await until(() => child.stdout.readableLength >= child.stdout.readableHighWaterMark)
  child.stdout.resume()
  const run = await finished()
  expect(run.ending).toBe("0")
  expect(run.text).toBe(text.join(""))
})

test("a reader that has gone stops the run, which is stored as such", async () => {
  const t = await setUp(async (_, number) => {
    if (number === 0) await once(started.child.stdout.destroy(), "close")
    return shell(`echo ${number}`)
  })
  const started = t.startChat()
  expect((await started.done).code).toBe(1)
  expect(await t.json(["sessions"])).toMatchObject([{ end_reason: "output_closed", exit_code: 1 }])
})

test.runIf(fs.existsSync("/dev/full"))("an answer that can't be written is no success", async () => {
  const run = await (await setUp([DONE])).bash('"$HERMES" -z hi > /dev/full')
  expect([run.code, run.stderr]).toEqual([1, expect.stringContaining("ENOSPC")])
})

test("a record that can't be written stops the run before the next tool", async () => {
  const t = await setUp([{ text: "x".repeat(20_000), ...shell("touch ran") }])
  const run = readStream(await t.bash(`trap '' XFSZ; ulimit -f 8; ${CHAT}`))
  expect([run.ending, t.has("ran")]).toEqual(["1 Partial storage", false])
})

test("an exception that escapes still gives a result", async () => {
  const t = await setUp([{ text: "so far", fault: "stall" }], {
    files: { "bomb.cjs": "process.on('SIGUSR2', () => { throw new Error('boom') })" },
  })
  const started = t.startChat([], { env: { NODE_OPTIONS: "--require ./bomb.cjs" } })
  await until(() => started.output.stdout.includes("so far"))
  started.child.kill("SIGUSR2")
  expect((await started.finished()).result).toMatchObject({
    failure: { reason: "defect" },
    error: "Internal error: boom",
    text: "so far",
  })
})

test("-Q prints the answer alone, and the view shows tools and diffs without obeying them", async () => {
  const edit = call("patch", { path: "a", old_string: "old", new_string: "new" })
  const t = await setUp(
    [DONE, edit, shell("printf '\\033]0;title\\a\\033[2Jboo'; false"), { text: ["\x1b", "[31mred"] }],
    { files: { a: "old\n" } },
  )
  expect(await t.hermes(["-z", "hi"])).toMatchObject({ code: 0, stdout: "Finished.\n" })
  const { stdout } = await t.hermes(["chat", "-q", "hi"])
  expect(stdout).toMatch(/✓ patch a .*-old\n +\+new\n✗ terminal .*boo\n.*red\n\n✓ done · 3 turns · 75 tokens/s)
  expect(stdout).not.toContain("\x1b")
})

test("a worker in text mode ends stderr with the trailer", async () => {
  const run = await (await setUp([{ status: 503 }])).hermes(["--cli", "chat", "-q", "hi"], { env: WORKER })
  expect([run.code, run.stderr]).toEqual([75, expect.stringMatching(/\n\[kanban-worker-exit\] rc=75\n$/)])
})
