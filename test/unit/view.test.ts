import { expect, test } from "vitest"
import { View } from "../../src/sinks/view.ts"
import { inertJson, inertLines } from "../../src/sinks/workflow-commands.ts"

const log = () => new View({ isLive: false, isLog: true, hasColor: false, columns: () => 100, rows: () => 40 }, {})
const call = (id, name, input) => ({ id, name, arguments: JSON.stringify(input) })
const started = (call, by?) => ({ _tag: "ToolStarted", call, by })
const finished = (call, by?) => ({ _tag: "ToolFinished", call, by, output: "", isError: false, durationMs: 5 })

const COMMANDS = [
  "::error::x",
  " \t::add-mask::x",
  "\u200b:\u200b:error::x",
  "a ##[error]x",
  "###vso[task.x]",
  "##teamcity[x]",
]
const isCommand = (text) => /^\s*::|##(vso|teamcity)?\[/m.test(text.replaceAll("\u200b", ""))

test.each(COMMANDS)("%j is no command in a log, wherever its deltas are cut", (command) => {
  const text = `first\n${command}\n`
  for (let cut = 0; cut < text.length; cut++) {
    const view = log()
    const writes = [text.slice(0, cut), text.slice(cut)].map((text) => view.render({ _tag: "Text", text }, 0))
    expect(isCommand(writes.join(""))).toBe(false)
    for (const write of writes) expect(write).toMatch(/^$|\n$/)
  }
})

test("JSON is made inert without a change to its value, and plain code is left alone", () => {
  const json = inertJson(JSON.stringify([...COMMANDS, "\\##[x]"]))
  expect(isCommand(json)).toBe(false)
  expect(JSON.parse(json)).toEqual([...COMMANDS, "\\##[x]"])
  expect(inertLines("std::vector\n## Title [a]\n#[derive]")).toBe("std::vector\n## Title [a]\n#[derive]")
})

test("a log is told of a call that takes long, and then reminded now and again", () => {
  const view = log()
  const check = call("verify_1", "terminal", { command: "npm test" })
  view.render(started(check), 0)
  expect(view.tick(1000)).toBe("")
  expect(view.tick(2000)).toBe("… check npm test (2.0 s so far)\n")
  expect(view.tick(3000)).toBe("")
  expect(view.tick(32_000)).toContain("npm test")
  view.render(finished(check), 33_000)
  expect(view.tick(63_000)).toContain("thinking")
})

test("sub-agents that run side by side are nested under their call, each with its number", () => {
  const view = log()
  const [parent, read] = [call("p", "delegate_task", { goal: "Survey" }), call("c", "read_file", { path: "a" })]
  const [one, two] = ["x", "y"].map((key) => ({ parentCallId: "p", key }))
  const events = [
    started(parent),
    { _tag: "Said", message: { role: "user", kind: "task", content: "Look at a" }, by: one },
    started(read, one),
    started(read, two),
    finished(read, two),
    finished(read, one),
    finished(parent),
  ]
  expect(events.map((event) => view.render(event, 0)).join("")).toBe(
    "▸ delegate_task Survey\n  1 │ Look at a\n  2 │ ✓ read_file a 5 ms\n  1 │ ✓ read_file a 5 ms\n✓ delegate_task Survey 5 ms\n",
  )
})
