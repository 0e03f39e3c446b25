import { once } from "node:events"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { expect, onTestFinished, test } from "vitest"
import { call, DONE, setUp, shell, until } from "../support/harness.ts"

const TRACE = "0af7651916cd43dd8448eb211c80319c"

const startCollector = async (answers = true, status = 200) => {
  const [spans, headers] = [[], []]
  const server = createServer(async (request, response) => {
    headers.push(request.headers)
    spans.push(...(await json(request)).resourceSpans[0].scopeSpans[0].spans)
    if (answers) response.writeHead(status).end("{}")
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close().closeAllConnections())
  return { spans, headers, env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}/` } }
}

test("the turn, model calls and tools are spans under TRACEPARENT, with no prompt text", async () => {
  const { spans, headers, env } = await startCollector()
  const t = await setUp([shell("echo private"), call("give_up", { reason: "private" })])
  await t.chat([], {
    env: { ...env, TRACEPARENT: `00-${TRACE}-b7ad6b7169203331-01`, OTEL_EXPORTER_OTLP_HEADERS: "a=1, b=x%20y=" },
  })
  const turn = spans.at(-1)
  expect(spans.map(({ name }) => name)).toEqual([
    "chat scripted",
    "execute_tool terminal",
    "chat scripted",
    "execute_tool give_up",
    "invoke_agent hermes",
  ])
  expect(spans.map(({ traceId, parentSpanId }) => [traceId, parentSpanId])).toEqual([
    ...Array(4).fill([TRACE, turn.spanId]),
    [TRACE, "b7ad6b7169203331"],
  ])
  expect(spans[0].attributes).toContainEqual({ key: "gen_ai.usage.input_tokens", value: { intValue: 20 } })
  expect([turn.status, headers[0], t.requests[0].headers.traceparent]).toMatchObject([
    { code: 2, message: "gave_up" },
    { a: "1", b: "x y=" },
    undefined,
  ])
  expect(JSON.stringify(spans)).not.toMatch(/private|Do the job/)
})

test("spans are flushed on Ctrl-C, and a collector that never answers doesn't hold the exit", async () => {
  const { spans, env } = await startCollector(false)
  const t = await setUp([{ text: "so far", fault: "stall" }, DONE])
  const started = t.startChat([], { env })
  await until(() => started.output.stdout.includes("so far"))
  started.child.kill("SIGINT")
  expect([(await started.finished()).ending, spans.length]).toEqual(["130 Interrupted sigint", 2])
  expect((await t.chat([], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: "nonsense" } })).ending).toBe("0")
})

test.each([
  [{ OTEL_TRACES_EXPORTER: "none" }, /^session_id/],
  [{ TRACEPARENT: `00-${TRACE}-b7ad6b7169203331-00` }, /^session_id/],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, /No traces are sent.*not grpc/],
])("nothing is sent with %j", async (given, stderr) => {
  const { spans, env } = await startCollector()
  expect((await (await setUp([DONE])).chat([], { env: { ...env, ...given } })).stderr).toMatch(stderr)
  expect(spans).toEqual([])
})

test("an empty variable hides no headers, and a collector's refusal is a warning", async () => {
  const { headers, env } = await startCollector(true, 401)
  const given = { OTEL_EXPORTER_OTLP_HEADERS: "a=1", OTEL_EXPORTER_OTLP_TRACES_HEADERS: "" }
  const run = await (await setUp([DONE])).chat([], { env: { ...env, ...given } })
  expect(headers[0].a).toBe("1")
  expect(run).toMatchObject({ ending: "0", stderr: expect.stringContaining("The collector answered 401") })
})
