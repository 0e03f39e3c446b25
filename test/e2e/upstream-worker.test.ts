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
  expect(run.ending).toBe("0")
  expect(run.tools.map(({ is_error }) => is_error)).toEqual([false, false, true, false, true])
  expect(t.has("late")).toBe(false)
  expect(calls()).toEqual([
    ["context", "t_1234"],
    ["comment", "--", "t_1234", "-x"],
    ["complete", "t_1234", "--summary=--used [masked:TEST_KEY]", "--metadata", `{"worker_session_id":"${run.id}"}`],
  ])
  expect(t.requests[0].tools.filter((name) => /give_up|review/.test(name))).toEqual([])
})

test("a card left open after two reminders is unreported", async () => {
  const { t, work } = await setUpWorker([DONE])
  expect((await work()).ending).toBe("1 Partial unreported")
  expect(t.requests).toHaveLength(3)
})

test("a sub-agent gets no kanban tool, and none starts once the card is closed", async () => {
  const delegate = call("delegate_task", { goal: "Look around." })
  const { t, work } = await setUpWorker([delegate, DONE, call("kanban_complete", { summary: "s" }), delegate, DONE])
  const run = await work(["-t", "+delegation"])
  expect(t.requests[1].tools.filter((name) => name.startsWith("kanban_"))).toEqual([])
  expect(run.tools.at(-1).output).toContain("the card is closed")
})

test("--verify must pass, with the original tests, before the card is completed", async () => {
  const complete = call("kanban_complete", { summary: "s" })
  const script = [complete, shell("echo true > a.test.sh"), complete, shell("touch ok"), complete, DONE]
  const { t, work, calls } = await setUpWorker(script, { "a.test.sh": "test -e ok" })
  expect((await work(["--verify", "sh a.test.sh"])).ending).toBe("0")
  expect(t.requests[0].text).toContain("Before the work, this check failed")
  expect(calls()).toHaveLength(1)
})

test("a worker that has lost its claim runs no tool", async () => {
  const { t, work } = await setUpWorker([shell("touch ran"), DONE], { "../bin/refuse-heartbeat": "" })
  await work()
  expect(t.has("ran")).toBe(false)
  expect(t.requests[1].results[0]).toContain("closed")
})

test("without upstream's command the worker does not start", async () => {
  const run = await (await setUp([DONE])).chat([], {
    env: { ...WORKER, HERMES_KANBAN_DB: "x", HERMES_UPSTREAM_BIN: "/none/hermes" },
  })
  expect(run.ending).toBe("1 InitFailed config")
  expect(run.result.error).toContain("HERMES_UPSTREAM_BIN")
})
