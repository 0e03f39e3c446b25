import * as fs from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"

import { expect, onTestFinished, test } from "vitest"
import { parseAssignments } from "../../src/config/assignments.ts"
import { describeSettings } from "../../src/config/describe.ts"
import { parseDotenv } from "../../src/config/dotenv.ts"
import { setConfigKey, setVariable } from "../../src/config/edit.ts"
import { compileSchema } from "../../src/config/json-schema.ts"
import { keysIn } from "../../src/config/keys.ts"
import { loadSettings } from "../../src/config/settings.ts"
import { Host, makeHost } from "../../src/host/host.ts"
import { chooseToolsets } from "../../src/tools/toolsets.ts"
import { makePlace, writeFiles } from "../support/place.ts"
import { forAll, textOf } from "../support/properties.ts"

const user = (yaml = "") => {
  const place = makePlace()
  onTestFinished(place.remove)
  writeFiles(place.hermesHome, { "config.yaml": yaml })
  const load = ({ files = {}, set = [], config = undefined, env = {} } = {}) => {
    const named = Object.entries(files).map(([name, text]) => ({
      kind: name.endsWith(".json") ? "mcp" : "config",
      path: join(place.cwd, name),
      text,
    }))
    const request = { ignoreUserConfig: false, overrides: parseAssignments(set), files: named, config }
    const host = makeHost({ ...place.env, EMPTY: "", ...env }, place.cwd)
    return Effect.runPromise(Effect.provideService(loadSettings(request), Host, host))
  }
  return { ...place, load, store: { root: place.hermesHome, path: place.hermesHome } }
}

const configOf = async (yaml, request?) => (await user(yaml).load(request)).config

test.each([
  ["agent: { token_budget: 1_000_000 }", { agent: { token_budget: 1_000_000 } }],
  ["agent: { reasoning_effort: off }", { agent: { reasoning_effort: "none" } }],
  ["agent: { reasoning_effort: High }", { agent: { reasoning_effort: "high" } }],
  ["sandbox: off", { sandbox: { mode: "off" } }],
  ["worktree: 1", { worktree: true }],
  ["model: a\nmodel: b", { model: { default: "b" } }],
  ["agent:\n  max_turns: 5\n  max_turns: 9", { agent: { max_turns: 9 } }],
  ["model: 3.10", { model: { default: "3.10" } }],
  ["base: &b { max_turns: 4 }\nagent: { <<: *b }", { agent: { max_turns: 4 } }],
  [
    "model: { extra_body: { a: no, n: y, c: 010, d: 08, e: 2027-01-04, f: 1.0e-3 } }",
    { model: { extra_body: { a: false, n: "y", c: 8, d: "08", e: "2027-01-04", f: 0.001 } } },
  ],
  [
    "mcp_servers: { on: { args: [22:22, no, 007], env: { A: off } } }",
    { mcp_servers: { on: { args: ["22:22", "no", "007"], env: { A: "off" } } } },
  ],
  [`approvals: { deny: '["touch *", "a, b"]' }`, { approvals: { deny: ["touch *", "a, b"] } }],
  ["approvals:\n  deny: |\n    - rm *\n    - curl *", { approvals: { deny: ["rm *", "curl *"] } }],
  [`toolsets: "['file', 'terminal']"`, { toolsets: ["file", "terminal"] }],
  [`agent: { verify: '["a", "b"]' }`, { agent: { verify: ["a", "b"] } }],
  [`agent: { verify: '[ -f "a" ]' }`, { agent: { verify: ['[ -f "a" ]'] } }],
  ["agent:\n  verify: for f in *; do test -s ${f}; done", { agent: { verify: ["for f in *; do test -s ${f}; done"] } }],
  ["agent: { run_budget_seconds: null }\ngoals: { max_turns: 20 }\nhooks: {}", { agent: {}, hooks: {} }],
])("%j is read", async (yaml, config) => expect(await configOf(yaml)).toEqual(config))

test.each([
  ["agent:\n\u00a0\u00a0verify: make", /"verify" is indented with a no-break/],
  ["agent:\nverify: make", /verify is not a key\. For agent\.verify/],
  ["sandbox:\nmode: read-only", /For sandbox\.mode/],
  ["agent:\n  sandbox: read-only", /For sandbox\.mode/],
  ["display:\n  agent:\n    token_budget: 9", /For agent\.token_budget/],
  ["hooks:\npre_tool_call:\n  - command: guard", /For hooks\.pre_tool_call/],
  ["agent.verify: make", /write "agent\.verify" as nested keys/],
  ["agent: { verfy: make }", /For agent\.verify/],
  ["agent: { vreify: make }", /For agent\.verify/],
  ["agent:\n  verify:\u00a0make\n  max_turns: 1", /no-break spaces/],
  ["sandbx: read-only", /For sandbox\.mode/],
  ["agent: { run_budget: 60 }", /For agent\.run_budget_seconds/],
  ["agent: { requireChange: true }", /as agent\.require_change/],
  ["sandbox: { type: read-only }", /For sandbox\.mode/],
  ["sandbox: { enabled: true }", /sandbox\.enabled is not a key/],
  ['agent: { verify: "" }', /agent\.verify is empty/],
  ['agent: { verify: [make, " "] }', /agent\.verify is empty/],
  ["agent: { verify: false }", /agent\.verify must be text in quotes/],
  ['agent: { verify: "${CHECK}" }', /\$\{CHECK\}, which is not set/],
  ['sandbox: "${EMPTY}"', /sandbox\.mode is empty/],
  ['agent: { token_budget: "${EMPTY}" }', /agent\.token_budget is empty/],
  ["approvals: { deny: 'rm *, curl *' }", /approvals\.deny must be a list/],
  [`approvals: { deny: '["rm *"' }`, /approvals\.deny must be a list/],
  ["agent: { verify: make }\nagent: { max_turns: 3 }", /line 2 repeats agent, .* agent\.verify/],
  ["agent:\n  verify: a\n  verify: b", /line 3 repeats agent\.verify/],
])("%j is refused", (yaml, message) => expect(configOf(yaml)).rejects.toThrow(message))

test("each layer beats the one before it, key by key", async () => {
  const config = await configOf("agent: { max_turns: 1, token_budget: 1, cost_budget: 1, api_max_retries: 1 }", {
    env: { HERMES_MAX_ITERATIONS: "7", TERMINAL_TIMEOUT: "7" },
    files: { "a.yaml": "agent: { token_budget: 2, cost_budget: 2, api_max_retries: 2 }" },
    config: { agent: { cost_budget: 3 }, "agent.api_max_retries": 3 },
    set: ["agent.api_max_retries=4"],
  })
  expect(config).toEqual({
    terminal: { timeout: 7 },
    agent: { max_turns: 1, token_budget: 2, cost_budget: 3, api_max_retries: 4 },
  })
})

test("hooks and denials add up", async () => {
  const layer = (name) => `hooks: { pre_tool_call: [{ command: ${name} }] }\napprovals: { deny: ${name} }`
  expect(await configOf(layer("a"), { files: { "b.yaml": layer("b") }, set: ["hooks={}"] })).toEqual({
    hooks: { pre_tool_call: [{ command: "a" }, { command: "b" }] },
    approvals: { deny: ["a", "b"] },
  })
})

test("a key, a price or a header does not follow a later layer elsewhere", async () => {
  const home = `model: { provider: custom, default: a, api_key: k, pricing: { input: 1, output: 2 } }
mcp_servers: { s: { url: "http://a", headers: { x: y } } }`
  const moved = await configOf(home, {
    files: { "b.yaml": "model: { provider: groq }\nmcp_servers: { s: { url: b } }" },
  })
  expect(moved).toEqual({ model: { provider: "groq" }, mcp_servers: { s: { url: "b" } } })
  expect((await configOf(home, { set: ["model.default=b"] })).model.pricing).toBeUndefined()
  expect((await configOf(home, { set: ["model.default=a", "model.pricing.input=5"] })).model.pricing).toEqual({
    input: 5,
    output: 2,
  })
})

test("a named file's paths are from its own folder", async () => {
  const t = user()
  t.write({ "ci/check.py": "" })
  const yaml = `agent: { output_schema: s.json }
sandbox: { writable: ../out }
hooks: { pre_verify: [{ command: ./guard -v }, { command: python3 ./check.py ./src }] }
mcp_servers: { s: { command: node, args: [./check.py, ./src] } }`
  expect((await t.load({ files: { "ci/h.yaml": yaml } })).config).toEqual({
    agent: { output_schema: `${t.cwd}/ci/s.json` },
    sandbox: { writable: [`${t.cwd}/out`] },
    hooks: {
      pre_verify: [{ command: `'${t.cwd}/ci/guard' -v` }, { command: `python3 '${t.cwd}/ci/check.py' ./src` }],
    },
    mcp_servers: { s: { command: "node", args: [`${t.cwd}/ci/check.py`, "./src"] } },
  })
})

test("an MCP file is read as other clients write it", async () => {
  const mcpServers = {
    a: { type: "sse", url: "${BASE:-http://here}/sse", headers: { k: "${TEST_KEY}" }, timeout: 30_000 },
    b: { type: "stdio", command: "b", disabled: true },
  }
  const config = await configOf("", { files: { ".mcp.json": JSON.stringify({ mcpServers }) }, env: { TEST_KEY: "v" } })
  expect(config.mcp_servers).toEqual({
    a: { transport: "sse", url: "http://here/sse", headers: { k: "v" }, timeout: 30 },
    b: { command: "b", enabled: false },
  })
})

test.each([
  [{ files: { "b.yaml": "agent: { max_turns: x }" } }, /b\.yaml: agent\.max_turns must be/],
  [{ files: { "m.json": "{}" } }, /m\.json must hold/],
  [{ env: { TERMINAL_TIMEOUT: "x" } }, /^TERMINAL_TIMEOUT: terminal\.timeout must be/],
  [{ config: { agent: { max_turns: "x" } } }, /^config: agent\.max_turns must be/],
  [{ config: { agent: { turns: 1 } } }, /^config: agent\.turns is not a config key/],
  [{ config: { agent: { verify: "" } } }, /^config: agent\.verify is empty/],
])("the place of a bad value is named: %j", (request, message) =>
  expect(configOf("agent: { max_turns: 1 }", request)).rejects.toThrow(message),
)

test("doctor is told where each setting came from", async () => {
  const t = user("agent: { max_turns: 1, verify: a }\nterminal: { cwd: /x }")
  writeFiles(t.hermesHome, { ".env": "A=1\nstray words\n" })
  expect(describeSettings(await t.load({ files: { "b.yaml": "max_turns: 2" }, set: ["worktree=true"] }))).toEqual([
    `from ${t.hermesHome}/config.yaml: agent.verify; keys that are not used: terminal.cwd`,
    `from ${t.cwd}/b.yaml: agent.max_turns`,
    "from the flags: worktree",
    expect.stringContaining("terminal.cwd is ignored"),
    expect.stringMatching(/\.env: .* skipped: 2$/),
  ])
})

test("config set quotes what YAML 1.1 would misread", () => {
  const t = user()
  setConfigKey(t.store, "sandbox.mode", "off")
  setConfigKey(t.store, "toolsets", "file, terminal")
  expect(t.read(join(t.hermesHome, "config.yaml"))).toBe(`sandbox:\n  mode: "off"\ntoolsets:\n  - file\n  - terminal\n`)
})

test(".env is read as python-dotenv reads it", () => {
  const text = `export A = a#b # note\nB=\${A}-\${OUTER}-\${NONE:-d}\nC="x\\n\\"y\\"" # z\nD='1\n2'\nE="open\nF: 1\nG= # none\nH=\`q\``
  expect(parseDotenv(text, { OUTER: "o" })).toEqual({
    A: "a#b",
    B: "a#b-o-d",
    C: 'x\n"y"',
    D: "1\n2",
    G: "",
    H: "`q`",
  })
})

const DOTENV_PIECES = ["A", "B", "export ", "=", " ", "#", "'", '"', "\\", "\n", "${A}", "${B:-", "}", "\0", "é"]

test("no text makes the reader of .env throw, or reaches back into the line above it", () =>
  forAll([textOf(DOTENV_PIECES, 30)], (text) => expect(parseDotenv(`FIRST='1'\n${text}`, {}).FIRST).toBe("1")))

test("a line of .env without quotes hides no line below it", () =>
  forAll(
    [
      textOf(
        DOTENV_PIECES.filter((piece) => !/['"]/.test(piece)),
        30,
      ),
    ],
    (text) => expect(parseDotenv(`${text}\nLAST=1`, {}).LAST).toBe("1"),
  ))

test("any value that is set in .env is read back, and its neighbours stay", () => {
  const t = user()
  writeFiles(t.hermesHome, { ".env": "A=1\nB=2\nC=3" })
  forAll([textOf(["a", " ", "#", "'", '"', "\\", "\n", "\r", "$", "n", "="], 8)], (value) => {
    setVariable(t.store, "B", value)
    expect(parseDotenv(t.read(join(t.hermesHome, ".env")), {})).toEqual({ A: "1", B: value, C: "3" })
  })
})

const TOOLSETS = ["terminal", "file", "skills", "memory", "web", "delegation"]

test.each([
  [undefined, {}, "terminal file skills s t", []],
  [["+web"], {}, "terminal file skills web s t", []],
  [["+web"], { toolsets: ["file"] }, "file web s t", []],
  [["file", "+web", "browser"], {}, "file web", ["browser"]],
  [undefined, { toolsets: ["+delegation", "+memory"] }, "terminal file skills delegation s t", []],
  [undefined, { platform_toolsets: { cli: ["File", "browser", "termnal", "s"] } }, "file s", ["termnal"]],
  [undefined, { toolsets: ["hermes-cli", "no_mcp"] }, "terminal file skills", []],
  [undefined, { toolsets: ["safe"] }, "s t", ["safe"]],
  [undefined, { agent: { disabled_toolsets: ["hermes-slack", "Terminal", "t", "fiel"] } }, "file skills s", ["fiel"]],
])("-t %j with %j", (asked, config, offered, unknown) => {
  const toolsets = chooseToolsets(asked, { ...config, mcp_servers: { s: {}, t: {} } })
  expect([...TOOLSETS.filter(toolsets.has), ...["s", "t"].filter(toolsets.hasServer)].join(" ")).toBe(offered)
  expect(toolsets.unknown).toEqual(unknown)
})

test("a named file's toolsets beat the home's, under either key", async () => {
  const offered = async (yaml) => {
    const config = await configOf("platform_toolsets: { cli: [file] }", { files: { "b.yaml": yaml } })
    return TOOLSETS.filter(chooseToolsets(undefined, config).has)
  }
  expect(await offered("toolsets: [skills]")).toEqual(["skills"])
  expect(await offered("toolsets: [+web]")).toEqual(["file", "web"])
})

test.each([
  [{ $schema: "http://json-schema.org/draft-04/schema#", id: "urn:a:b", minimum: 0, exclusiveMinimum: true }, 1, 0],
  [{ $schema: "http://json-schema.org/draft-07/schema#", id: "urn:a", items: [{ type: "string" }] }, ["a"], [1]],
  [{ maximum: 1, exclusiveMaximum: true }, 0, 1],
  [{ pattern: "^a\\_\\:$" }, "a_:", "a"],
  [{ pattern: "^\\p{L}$" }, "é", "1"],
])("the schema %j is enforced", (schema, good, bad) => {
  expect(compileSchema(schema)(good)).toBeUndefined()
  expect(compileSchema(schema)(bad)).toMatch(/must/)
})

test("the manual lists every key", () => {
  const page = fs.readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8")
  const names = [[], ...keysIn([]).map((key) => [key]), ["mcp_servers", "NAME"]].flatMap(keysIn)
  expect(names.filter((name) => !new RegExp(`[\`.]${name}[\`.]`).test(page))).toEqual([])
})
