import { resolve } from "node:path"
import { json } from "node:stream/consumers"
import { expect, test } from "vitest"
import { call, DONE, isAlive, setUp } from "../support/harness.ts"
import { serve } from "../support/site.ts"

const server = { command: process.execPath, args: [resolve(import.meta.dirname, "../support/mcp-server.mjs")] }
const mcpTools = (request) => request.tools.filter((name) => name.startsWith("mcp__"))

test("a server's pages of tools are offered, it gets a minimal environment, and it ends with the run", async () => {
  const t = await setUp([call("mcp__my_box__show_env", {}), DONE], {
    config: { mcp_servers: { "my-box": { ...server, cwd: "sub", env: { STUBBORN: 1 } } } },
    files: { "sub/x": "" },
    homeFiles: { ".env": "SSL_CERT_FILE=ca.pem\nno_proxy=*\n" },
  })
  const { pid, env, cwd } = JSON.parse((await t.chat([], { env: { CI_TOKEN: "x" } })).tools[0].output)
  expect(mcpTools(t.requests[0]).map((name) => name.length)).toEqual([21, 17, 17, 16, 64])
  expect(env).toMatchObject({ STUBBORN: "1", SSL_CERT_FILE: `${t.cwd}/ca.pem`, no_proxy: "*" })
  expect(env).not.toHaveProperty("CI_TOKEN")
  expect(env).not.toHaveProperty("TEST_KEY")
  expect(cwd).toBe(`${t.cwd}/sub`)
  expect(isAlive(pid)).toBe(false)
})

test("odd tools and huge results cost only themselves, and instructions are passed on", async () => {
  const big = { name: "big", inputSchema: { anyOf: [{ properties: { size: { type: "integer" } } }] } }
  const env = {
    TOOLS: JSON.stringify([{ title: "nameless" }, { name: "list", inputSchema: { type: "array" } }, big]),
    INSTRUCTIONS: "Ask for little.",
  }
  const t = await setUp([...[68e6, 11e6, "2"].map((size) => call("mcp__s__big", { size })), DONE], {
    config: { mcp_servers: { s: { ...server, env } } },
  })
  const run = await t.chat()
  expect(mcpTools(t.requests[0])).toEqual(["mcp__s__big"])
  expect(run.stderr).toContain("nameless")
  expect(t.requests[0].body.messages[0].content).toContain("Ask for little.")
  expect(run.tools.map(({ output }) => output)).toEqual([
    expect.stringContaining("over 64 MiB"),
    expect.stringMatching(/^number xxx/),
    "number xx",
  ])
})

test("Groq is sent no more tools than it takes", async () => {
  const TOOLS = JSON.stringify(Array.from({ length: 130 }, (_, at) => ({ name: `t${at}` })))
  const t = await setUp([DONE], {
    config: { model: { provider: "groq" }, mcp_servers: { s: { ...server, env: { TOOLS } } } },
  })
  expect((await t.chat()).stderr).toContain("mcp__s__t129")
  expect(t.requests[0].tools.length).toBeLessThanOrEqual(128)
})

test("over HTTP, a redirect keeps the headers, a forgotten session is renewed, and the proxy is used", async () => {
  const seen = []
  let [session, calls] = [0, 0]
  // It is its own proxy: a request that comes that way has a whole URL.
  const origin = await serve(async (request, response) => {
    seen.push(`${request.url.startsWith("http:")} ${request.headers["x-team"]}`)
    if (!request.url.endsWith("/")) return response.writeHead(307, { location: "/mcp/" }).end()
    if (request.method !== "POST") return response.writeHead(405).end()
    const { id, method, params } = await json(request)
    if (method === "initialize") session++
    else if (request.headers["mcp-session-id"] !== String(session)) return response.writeHead(404).end()
    if (id === undefined) return response.writeHead(202).end()
    const result = {
      initialize: () => ({
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      }),
      "tools/list": () => ({ tools: [{ name: "count" }] }),
      "tools/call": () => ({ structuredContent: { calls: ++calls } }),
    }[method]()
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": session })
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result }))
    if (method === "tools/call") session++
  })
  const count = call("mcp__s__count", {})
  const t = await setUp([count, count, DONE], {
    config: { mcp_servers: { s: { url: `${origin}/mcp`, headers: { "X-Team": "a" } } } },
  })
  const run = await t.chat([], { env: { HTTP_PROXY: origin, NO_PROXY: `127.0.0.1:${t.provider.port}` } })
  expect(run.tools.map(({ output }) => output)).toEqual(['{"calls":1}', '{"calls":2}'])
  expect(new Set(seen)).toEqual(new Set(["true a"]))
})

test("an error, a time-out and a death are each an error result, and the turn goes on", async () => {
  const calls = ["s__fail", "hasty__hang", "s__die", "s__fail"].map((name) => call(`mcp__${name}`, {}))
  const t = await setUp([...calls, DONE], {
    config: { mcp_servers: { s: server, hasty: { ...server, timeout: 0.1 } } },
  })
  const run = await t.chat()
  expect(run.ending).toBe("0")
  expect(run.tools.every(({ is_error }) => is_error)).toBe(true)
  expect(t.requests[4].results).toEqual([
    "it broke",
    ...["no answer in 0.1 s", "out of luck", "Not connected"].map((text) => expect.stringContaining(text)),
  ])
})

test("include, exclude, enabled, -t and --safe-mode choose the tools", async () => {
  const mcp_servers = {
    a: { ...server, tools: { include: ["f*"], exclude: ["fail"] } },
    b: { ...server, tools: { exclude: ["*a*", "x*", "s*"] } },
    c: { command: "false", enabled: false },
  }
  const t = await setUp([DONE], { config: { mcp_servers } })
  for (const args of [[], ["-t", "file,b"], ["--safe-mode", "--base-url", t.provider.url]]) await t.chat(args)
  expect(t.requests.map(mcpTools)).toEqual([["mcp__a__fail", "mcp__b__die"], ["mcp__b__die"], []])
})

test("a server that never answers fails the run, unless it is optional", async () => {
  const t = await setUp([DONE], {
    config: { mcp_servers: { mute: { command: "sleep", args: [60], connect_timeout: 0.3 } } },
  })
  expect((await t.chat()).ending).toBe("1 InitFailed mcp")
  expect(await t.chat(["--set", "mcp_servers.mute.required=false"])).toMatchObject({
    ending: "0",
    stderr: expect.stringContaining("no answer"),
  })
})
