import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, KEY, setUp, shell, WORKER } from "../support/harness.ts"

/** Stands in for Hermes Agent's command: logs its arguments, and fails when the file `refuse` names the verb. */
const UPSTREAM = `#!/usr/bin/env node
const fs = require("node:fs")
const args = process.argv.slice(3)
fs.appendFileSync(__dirname + "/log", JSON.stringify(args) + "\\n")
if (fs.existsSync(__dirname + "/refuse-" + args[0])) { console.error("cannot " + args[0]); process.exit(1) }
console.log(args[0] === "show" ? '{"task":{"status":"running"}}' : "ok " + args[0])
`

const setUpWorker = async (script, files = {}) => {
  const t = await setUp(script, { files: { "../bin/hermes": UPSTREAM, ...files } })
  const env = { ...WORKER, HERMES_KANBAN_DB: "/none/kanban.db", PATH: `${join(t.root, "bin")}:${process.env.PATH}` }
  const calls = () =>
    t
      .read("../bin/log")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
  return {
    t,
    work: (args = []) => t.chat(args, { env }),
    calls: () => calls().filter(([verb]) => !/^(--help|heartbeat)$/.test(verb)),
  }
}

test("a card is read and completed through upstream's command, and nothing runs after", async () => {
  const closing = [call("kanban_complete", { summary: `--used ${KEY}` }), shell("touch late")].flatMap(
    ({ calls }) => calls,
  )
  const { t, work, calls } = await setUpWorker([
    call("kanban_show", {}),
    call("kanban_comment", { body: "-x" }),
    call("kanban_block", { reason: "r", task_id: "t_other" }),
    { calls: closing },
    DONE,
  ])
  const run = await work()
  expect([run.ending, run.tools.map(({ is_error }) => is_error), t.has("late")]).toEqual([
    "0",
    [false, false, true, false, true],
    false,
  ])
  expect(calls()).toEqual([
    ["context", "t_1234"],
    ["comment", "--", "t_1234", "-x"],
    ["complete", "t_1234", "--summary=--used [masked:TEST_KEY]", "--metadata", `{"worker_session_id":"${run.id}"}`],
  ])
  expect(t.requests[0].tools.filter((name) => /give_up|review/.test(name))).toEqual([])
})

test("a card left open after two reminders is unreported", async () => {
  const { t, work } = await setUpWorker([DONE])
  expect([(await work()).ending, t.requests.length]).toEqual(["1 Partial unreported", 3])
})

test("--verify must pass before the card is completed", async () => {
  const complete = call("kanban_complete", { summary: "s" })
  const { work, calls } = await setUpWorker([complete, shell("touch ok"), complete, DONE])
  expect([(await work(["--verify", "test -e ok"])).ending, calls().length]).toEqual(["0", 1])
})

test("a worker that has lost its claim runs no tool", async () => {
  const { t, work } = await setUpWorker([shell("touch ran"), DONE], { "../bin/refuse-heartbeat": "" })
  await work()
  expect([t.has("ran"), t.requests[1].results[0]]).toEqual([false, expect.stringContaining("closed")])
})

test("without upstream's command the worker does not start", async () => {
  const run = await (await setUp([DONE])).chat([], {
    env: { ...WORKER, HERMES_KANBAN_DB: "x", HERMES_UPSTREAM_BIN: "/none/hermes" },
  })
  expect([run.ending, run.result.error]).toEqual([
    "1 InitFailed config",
    expect.stringContaining("HERMES_UPSTREAM_BIN"),
  ])
})
