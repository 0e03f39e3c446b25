import * as fs from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { parse } from "yaml"
import { DONE, setUp, until } from "../support/harness.ts"

const ROOT = resolve(import.meta.dirname, "../..")
const action = parse(fs.readFileSync(`${ROOT}/action.yml`, "utf8"))
const [, chatStep, reportStep] = action.runs.steps

/** Runs the action's steps as the runner would. */
const runAction = async (t, inputs, meanwhile = (_step) => {}) => {
  const runner = {
    GITHUB_ACTION_PATH: ROOT,
    RUNNER_TEMP: t.root,
    GITHUB_OUTPUT: `${t.root}/output`,
    GITHUB_STEP_SUMMARY: `${t.root}/summary`,
  }
  const given = Object.entries(chatStep.env).map(([name, value]) => [
    name,
    inputs[value.match(/inputs\.(\S+)/)[1]] ?? "",
  ])
  const step = t.launch("bash", ["-ec", chatStep.run], { env: { ...runner, ...Object.fromEntries(given) } })
  await meanwhile(step)
  const { code } = await step.done
  const { stdout: log } = await t.bash(reportStep.run, {
    env: { ...runner, STREAM: t.read("../output").match(/stream=(.*)/)[1] },
  })
  const outputs = Object.fromEntries(
    Array.from(t.read("../output").matchAll(/^([\w-]+)<<(.+)\n([\s\S]*?)\n\2$/gm), ([, name, , value]) => [
      name,
      value,
    ]),
  )
  return { code, log, outputs, summary: t.read("../summary") }
}

test("inputs and the answer stay text, and every output is set", async () => {
  const [query, answer] = ['-a "$(touch ran)"\n`touch ran`', "line\nEOF\nexit-code=9"]
  const t = await setUp([{ text: answer }])
  const { code, outputs, summary } = await runAction(t, {
    query,
    verify: "true",
    "fail-on-denial": "false",
    args: "-m\na b",
  })
  expect([code, t.requests[0].body.messages[1].content, t.requests[0].body.model, t.has("ran")]).toEqual([
    0,
    query,
    "a b",
    false,
  ])
  expect([Object.keys(outputs), outputs, summary]).toMatchObject([
    Object.keys(action.outputs),
    { "exit-code": "0", answer, tokens: "25" },
    expect.stringContaining("Done"),
  ])
  expect(action.runs.steps.map((step) => step.run).join()).not.toContain("${{")
})

test("a usage error fails the step, and says why", async () => {
  expect(await runAction(await setUp([DONE]), {})).toMatchObject({
    code: 2,
    outputs: { "exit-code": "2" },
    log: expect.stringContaining("no query"),
  })
})

test("a cancelled job still gets its result", async () => {
  const t = await setUp([{ fault: "stall" }])
  const cancel = (step) => until(() => t.requests.length).then(() => step.child.kill("SIGINT"))
  expect(await runAction(t, { query: "go" }, cancel)).toMatchObject({
    code: 130,
    outputs: { "exit-code": "130" },
    summary: expect.stringContaining("Interrupted"),
  })
})
