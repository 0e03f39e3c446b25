// An MCP server on stdio that misbehaves on request.
import { createInterface } from "node:readline"

const tool = (name) => ({ name, inputSchema: { type: "object" } })
const say = (text, more) => ({ content: [{ type: "text", text }], ...more })

const CALLS = {
  "show.env": () => say(JSON.stringify({ pid: process.pid, env: process.env, cwd: process.cwd() })),
  fail: () => say("it broke", { isError: true }),
  big: ({ size }) => say(`${typeof size} ${"x".repeat(size)}`),
  hang: () => undefined,
  die: () => process.stderr.write("out of luck", () => process.exit(3)) && undefined,
}

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    instructions: process.env.INSTRUCTIONS,
    serverInfo: { name: "test", version: "1" },
  }),
  "tools/list": ({ cursor } = {}) =>
    process.env.TOOLS
      ? { tools: JSON.parse(process.env.TOOLS) }
      : cursor
        ? { tools: ["hang", "die", "x".repeat(80)].map(tool) }
        : { tools: ["show.env", "fail"].map(tool), nextCursor: "more" },
  "tools/call": ({ name, arguments: input }) => CALLS[name](input),
}

if (process.env.STUBBORN) process.on("SIGTERM", () => {})
setInterval(() => {}, 1000)
console.log("a log line on the wrong stream")
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  const result = METHODS[method]?.(params)
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }))
}
if (!process.env.STUBBORN) process.exit()
