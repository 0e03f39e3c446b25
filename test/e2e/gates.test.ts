import { expect, test } from "vitest"
import { DONE, isAlive, STUBBORN, setUp, shell, WORKER } from "../support/harness.ts"

const schema = JSON.stringify({
  type: "object",
  properties: { on: { type: "string", format: "date" } },
  required: ["on"],
})

test("--verify gives the model two chances, and its runs are events but not history", async () => {
  const t = await setUp([DONE, DONE, shell("touch fixed"), DONE])
  const run = await t.chat(["--verify", "true", "--verify", "ls fixed"])
  expect([run.ending, run.tools.map(({ is_error }) => Number(is_error)).join("")]).toEqual(["0", "010101000"])
  expect(t.requests[1].body.messages.at(-1).content).toContain("No such file")
  const failed = await t.chat(["-c", "--set", "agent.verify=echo why; false"])
  expect([failed.ending, failed.result.error, failed.result.turns]).toEqual([
    "1 Partial verify",
    expect.stringContaining("why [exit 1]"),
    3,
  ])
})

test("a check of several lines fails at the first that does", async () => {
  const t = await setUp([DONE])
  expect((await t.chat(["--verify", "false\ntrue\n"])).ending).toBe("1 Partial verify")
  expect((await t.chat(["--verify", "false || true\ntrue\n"])).ending).toBe("0")
})

test("--output-schema names what is wrong, and gives the bare JSON", async () => {
  const t = await setUp(
    [{ text: '{"on":"soon"}' }, { text: 'Here:\n```json\n{"on":"2027-01-02"}\n```\n' }, { text: "prose" }],
    { files: { s: `\ufeff${schema}` } },
  )
  expect((await t.chat(["--output-schema", "s"])).result).toMatchObject({
    text: '{"on":"2027-01-02"}',
    structured: { on: "2027-01-02" },
  })
  expect(t.requests[1].body.messages.at(-1).content).toContain('/on must match format "date"')
  const failed = await t.chat(["--output-schema", "s"])
  expect([failed.ending, failed.result.structured]).toEqual(["1 Partial schema", undefined])
})

test("--fail-on-denial counts a denial from before a requeue too", async () => {
  const t = await setUp([shell("git reset --hard"), { status: 429 }, DONE], {
    config: { agent: { fail_on_denial: true } },
  })
  expect((await t.chat([], { env: WORKER })).result.denials).toEqual([{ tool_call_id: "c0x0", rule: "discard_work" }])
  expect([(await t.chat([], { env: WORKER })).ending, (await t.chat()).ending]).toEqual(["1 Partial denied", "0"])
})

test.each([
  [["--yolo"], {}],
  [[], { approvals: { mode: "off" } }],
  [[], { approvals: { single_query_mode: "approve" } }],
  [[], { command_allowlist: ["git clean*", "touch *"] }],
])("%j %j lifts the default rules, but not approvals.deny", async (args, config) => {
  const t = await setUp([shell("git clean -fq"), shell("env A=1 touch x"), DONE], {
    config: { ...config, approvals: { ...config.approvals, deny: ["TOUCH *"] } },
  })
  expect((await t.chat(args)).result.denials.map(({ rule }) => rule)).toEqual(["approvals.deny"])
})

test.each([
  [["--max-turns", "5"], "turns"],
  [["--token-budget", "125"], "tokens"],
  [["--cost-budget", "0.149"], "cost"],
])("%j warns once, stops, and can be resumed", async (args, reason) => {
  const t = await setUp((_, number) => (number < 5 ? shell(`echo ${number}`) : DONE), {
    config: { model: { pricing: { input: 1000, output: 2000 } } },
  })
  const run = await t.chat(args)
  expect([run.ending, t.requests.length, t.requests[4].text.split("nearly spent").length - 1]).toEqual([
    `1 BudgetExceeded ${reason}`,
    5,
    1,
  ])
  expect(run.result.cost_usd).toBeCloseTo(0.15)
  expect((await t.chat(["-c", ...args])).ending).toBe("0")
})

test("a spent budget forbids a retry too", async () => {
  const t = await setUp([{ usage: { input: 500 } }], { config: { agent: { api_max_retries: 3, token_budget: 100 } } })
  expect([(await t.chat()).ending, t.requests.length]).toEqual(["1 BudgetExceeded tokens", 1])
})

test("an interruption stops a check that is running", async () => {
  const t = await setUp([DONE])
  const started = t.startChat(["--verify", STUBBORN])
  const pid = await t.stubbornPid()
  started.child.kill("SIGINT")
  const run = await started.finished()
  expect(run.ending).toBe("130 Interrupted sigint")
  expect(run.result.checks).toMatchObject([{ before: null, after: null, attempts: 0 }])
  expect(isAlive(pid)).toBe(false)
})

test("a cycle of calls is warned of, then stopped", async () => {
  const t = await setUp((_, number) => shell(`echo ${number % 2}`))
  expect((await t.chat()).ending).toBe("1 Partial loop")
  expect(t.requests.at(-1).text).toContain("repeating")
})
