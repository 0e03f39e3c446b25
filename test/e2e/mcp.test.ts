import { resolve } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, isAlive, setUp } from "../support/harness.ts"

const server = { command: process.execPath, args: [resolve(import.meta.dirname, "../support/mcp-server.mjs")] }
const mcpTools = (request) => request.tools.filter((name) => name.startsWith("mcp__"))

test("a server's pages of tools are offered, it gets a minimal environment, and it ends with the run", async () => {
  const t = await setUp([call("mcp__my_box__show_env", {}), DONE], {
    config: { mcp_servers: { "my-box": { ...server, env: { GIVEN: 1 } } } },
  })
  const { pid, env } = JSON.parse((await t.chat([], { env: { CI_TOKEN: "x" } })).tools[0].output)
  expect(mcpTools(t.requests[0]).map((name) => name.length)).toEqual([21, 17, 17, 16, 64])
  expect([env.GIVEN, env.CI_TOKEN, env.TEST_KEY, isAlive(pid)]).toEqual(["1", undefined, undefined, false])
})

test("an error, a time-out and a death are each an error result, and the turn goes on", async () => {
  const t = await setUp([...["fail", "hang", "die", "fail"].map((name) => call(`mcp__s__${name}`, {})), DONE], {
    config: { mcp_servers: { s: { ...server, timeout: 2 } } },
  })
  const run = await t.chat()
  expect([run.ending, run.tools.every(({ is_error }) => is_error)]).toEqual(["0", true])
  expect(t.requests[4].results).toEqual([
    "it broke",
    ...["no answer in 2 s", "out of luck", "Not connected"].map((text) => expect.stringContaining(text)),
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
