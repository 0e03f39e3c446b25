import * as fs from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { parse } from "yaml"
import { call, DONE, setUp, shell, until } from "../support/harness.ts"

const ROOT = resolve(import.meta.dirname, "../..")
const action = parse(fs.readFileSync(`${ROOT}/action.yml`, "utf8"))

const readOutputs = (text) =>
  Object.fromEntries(
    Array.from(text.matchAll(/^([\w-]+)(?:=(.*)|<<(.+)\n([\s\S]*?)\n\3)$/gm), ([, name, line, , lines]) => [
      name,
      line ?? lines,
    ]),
  )

/** Runs the Action's scripts as a runner would, with a cache that never hits. */
const runAction = async (t, inputs, { path = ROOT, env = {}, meanwhile = (_step) => {} } = {}) => {
  const steps = {}
  const evaluate = (expression) => {
    const [context, name, , output] = expression.match(/{{ (\S+) }}/)[1].split(".")
    return (context === "inputs" ? (inputs[name] ?? action.inputs[name].default) : steps[name]?.outputs[output]) ?? ""
  }
  const valuesOf = (table) => Object.fromEntries(Object.entries(table).map(([name, value]) => [name, evaluate(value)]))
  t.write({ "../summary": "" })
  for (const step of action.runs.steps) {
    if (!step.run || (step.id === "build" && !steps.setup.outputs.key)) continue
    t.write({ "../output": "" })
    const runner = {
      GITHUB_ACTION_PATH: path,
      RUNNER_TEMP: t.root,
      GITHUB_OUTPUT: `${t.root}/output`,
      GITHUB_STEP_SUMMARY: `${t.root}/summary`,
      GITHUB_ACTIONS: "true",
    }
    const started = t.launch("bash", ["-ec", step.run], { env: { ...env, ...runner, ...valuesOf(step.env) } })
    if (step.id === "run") await meanwhile(started)
    steps[step.id] = { ...(await started.done), outputs: readOutputs(t.read("../output")) }
    if (step.id !== "run") expect(steps[step.id].code, steps[step.id].stderr).toBe(0)
  }
  const outputs = Object.entries(action.outputs).map(([name, { value }]) => [name, evaluate(value)])
  return {
    code: steps.run.code,
    log: Object.values(steps)
      .map(({ stdout, stderr }) => stdout + stderr)
      .join(""),
    outputs: Object.fromEntries(outputs),
    summary: t.read("../summary"),
  }
}

test("inputs and the answer stay text, the log is live, and every output is set", async () => {
  const [query, answer] = ['-a "$(touch ran)"\n`touch ran`', "line\nEOF\nexit-code=9\n::error::forged"]
  const config = { model: { pricing: { input: 1000, output: 1000 } } }
  const t = await setUp([shell("touch made"), { text: answer }], { git: true, config })
  const { code, log, outputs, summary } = await runAction(t, {
    query,
    verify: "true",
    "fail-on-denial": "false",
    args: "--source\na b",
  })
  expect(code).toBe(0)
  expect(t.requests[0].body.messages[1].content).toContain(query)
  expect(t.has("ran")).toBe(false)
  expect(log).toContain("✓ terminal touch made")
  expect(log).not.toMatch(/^::/m)
  expect(outputs).toMatchObject({ "exit-code": "0", answer, tokens: "50", cost: "0.050000", "changed-files": "made" })
  expect(Object.values(outputs)).not.toContain("")
  expect(summary).toContain("Done")
  expect(action.runs.steps.map((step) => step.run).join()).not.toContain("${{")
})

test("a long answer fits in the next step's environment, and is whole in a file", async () => {
  const text = "é😀".repeat(40_000)
  const t = await setUp([{ text }])
  const { outputs } = await runAction(t, { query: "go" })
  expect((await t.bash('tail -c 14 <<< "$ANSWER"', { env: { ANSWER: outputs.answer } })).stdout).toContain("cut")
  expect(t.read(outputs["answer-file"])).toBe(text)
})

test("a review annotates the pull request, when it fails too", async () => {
  const findings = [{ path: "a.js", line: 1, severity: "error", title: "Wrong", body: "Very." }]
  const t = await setUp([{ text: JSON.stringify({ summary: "Bad.", findings }) }], {
    git: true,
    files: { "a.js": "a" },
  })
  t.write({ "a.js": "b" })
  const { code, log } = await runAction(t, { command: "review", base: "main", "fail-on": "error" })
  expect(code).toBe(1)
  expect(log.match(/^::.*/gm)).toEqual(["::error file=a.js,line=1,title=Wrong::Very."])
})

test("a ref with no build is built without the step's secrets, and can search and use the sandbox", async () => {
  const npm = '#!/bin/sh\nenv >> "$(dirname "$0")/seen"\nPATH=${PATH#*:} exec npm "$@"'
  const t = await setUp([call("search_files", { pattern: "needle" }), DONE], {
    files: { "../bin/npm": npm, hay: "needle" },
  })
  await t.bash(
    `mkdir ../action && git -C "${ROOT}" ls-files -z | tar -C "${ROOT}" --null -T - -c | tar -C ../action -x`,
    { env: { HOME: process.env.HOME } },
  )
  const env = { ...process.env, HERMES_HOME: t.hermesHome, PATH: `${t.root}/bin:${process.env.PATH}` }
  expect((await runAction(t, { query: "go", sandbox: "read-only" }, { path: `${t.root}/action`, env })).code).toBe(0)
  expect(t.requests[1].results[0]).toContain("hay")
  expect(t.read("../bin/seen")).not.toContain(t.env.TEST_KEY)
  expect(t.has("../action/node_modules")).toBe(false)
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
  const meanwhile = (step) => until(() => t.requests.length).then(() => step.child.kill("SIGINT"))
  expect(await runAction(t, { query: "go" }, { meanwhile })).toMatchObject({
    code: 130,
    outputs: { "exit-code": "130" },
    summary: expect.stringContaining("Interrupted"),
  })
})
