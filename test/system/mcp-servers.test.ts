import { resolve } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, setUp, until } from "../support/harness.ts"
import { freePort } from "../support/servers.ts"

const bin = (name) => resolve(import.meta.dirname, "../../node_modules/.bin", name)

const startOverHttp = async (t, kind = "streamableHttp", knownPort?) => {
  const port = knownPort ?? (await freePort())
  const server = t.launch(bin("mcp-server-everything"), [kind], { env: { PORT: String(port) } })
  await until(() => server.output.stderr.includes(`port ${port}`))
  const origin = `http://127.0.0.1:${port}`
  return { server, port, config: kind === "sse" ? { url: `${origin}/sse`, transport: kind } : { url: `${origin}/mcp` } }
}

test("the reference servers work side by side, over stdio and HTTP", async () => {
  const calls = [
    call("mcp__piped__echo", { message: "a" }),
    call("mcp__web__get_sum", { a: 2, b: 3 }),
    call("mcp__web__get_tiny_image", {}),
    call("mcp__files__read_text_file", { path: "note" }),
    call("mcp__files__read_text_file", { path: "/etc/hostname" }),
  ]
  const t = await setUp([...calls, DONE], { files: { note: "noted" } })
  const web = (await startOverHttp(t)).config
  t.configure(t.provider.url, {
    mcp_servers: {
      piped: { command: bin("mcp-server-everything") },
      web,
      files: { command: bin("mcp-server-filesystem"), args: [t.cwd] },
    },
  })
  const run = await t.chat()
  expect(run.tools.map(({ is_error }) => is_error)).toEqual([false, false, false, false, true])
  expect(t.requests[5].results).toEqual(
    [/Echo: a/, /is 5/, /\[image/, /^noted$/, /denied/].map((pattern) => expect.stringMatching(pattern)),
  )
})

test("an HTTP server that dies in a call gives an error result, not a wait for the time-out", async () => {
  const t = await setUp([call("mcp__web__trigger_long_running_operation", { duration: 500, steps: 1 }), DONE])
  const { server, config } = await startOverHttp(t)
  t.configure(t.provider.url, { mcp_servers: { web: { ...config, timeout: 30 } } })
  const started = t.startChat()
  await until(() => started.output.stdout.includes("tool_use"))
  setTimeout(() => server.child.kill("SIGKILL"), 500)
  expect((await started.finished()).tools).toMatchObject([
    { is_error: true, output: expect.not.stringContaining("no answer") },
  ])
})

test.each(["streamableHttp", "sse"])("a server over %s is used again after it has restarted", async (kind) => {
  const t = await setUp(async (_, number) => {
    if (number === 1) {
      first.server.child.kill("SIGKILL")
      await first.server.done
      await startOverHttp(t, kind, first.port)
    }
    return number < 2 ? call("mcp__web__echo", { message: number }) : DONE
  })
  const first = await startOverHttp(t, kind)
  t.configure(t.provider.url, { mcp_servers: { web: { ...first.config, timeout: 30 } } })
  expect((await t.chat()).tools.map(({ output }) => output)).toEqual(["Echo: 0", "Echo: 1"])
})
