import { expect, test } from "vitest"
import { DONE, setUp, shell } from "../support/harness.ts"

const lines = (events) => events.map((event, at) => `${JSON.stringify({ ...event, timestamp: 1000 * at })}\n`).join("")

test("a report exits as the run did, and with 1 if there is no result", async () => {
  const t = await setUp([shell("false"), DONE, { status: 429 }])
  const [good, requeued] = [(await t.chat()).stdout, (await t.chat(["--tempfail"])).stdout]
  const report = (input) => t.hermes(["report", "-"], { input })
  expect(await report(`\ufeff${good.replaceAll("\n", "\r\n")}session_id: x\n`)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Done.*Finished\..*`terminal` \| 1 \| 1/s),
  })
  expect((await report(requeued)).code).toBe(75)
  for (const input of ["", good.slice(0, -20), good + good.split("\n")[0]])
    expect(await report(input)).toMatchObject({ code: 1, stdout: expect.stringContaining("without a result") })
  expect((await t.hermes(["report", "absent"])).code).toBe(2)
})

test("an upstream stream, which has no call ids, is split into model and tool time", async () => {
  const input = lines([
    { type: "system", subtype: "init", model: "m", session_id: "s" },
    { type: "tool_use", name: "terminal", input: { command: "ls" } },
    { type: "tool_result", name: "terminal", output: "{}", duration_ms: 1000, is_error: false },
    { type: "text", text: "ok" },
    { type: "result", session_id: "s", exit_code: 0, text: "ok", tokens: { total: 3 }, duration_ms: 4000 },
  ])
  expect((await (await setUp([DONE])).hermes(["report", "-"], { input })).stdout).toContain(
    "4.0 s (model 2.0 s, tools 1.0 s)",
  )
})

test("text from the run stays text", async () => {
  const evil = '```\n</pre><script>x()</script> "a" | ![i](http://h) @team \x1b[2J'
  const input = lines([
    { type: "system", subtype: "init", model: evil, query: evil },
    { type: "tool_use", name: evil, input: { command: evil } },
    { type: "tool_result", name: evil, output: evil, is_error: true },
    {
      type: "result",
      exit_code: 1,
      error: evil,
      failure: { type: evil, reason: evil },
      checks: [{ command: evil, before: 1, after: 1, attempts: 1 }],
      changed_files: [evil],
      diff: `diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n+${evil}`,
      structured: { summary: evil, findings: [{ path: evil, line: 1, severity: "note", title: evil, body: evil }] },
    },
  ])
  const t = await setUp([DONE])
  const [markdown, html] = [
    (await t.hermes(["report", "-"], { input })).stdout,
    (await t.hermes(["report", "-", "--html"], { input })).stdout,
  ]
  expect(markdown.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/gs, "")).not.toMatch(/script|@team|http/)
  expect(html).toContain("&#60;script&#62;")
  expect(html).not.toContain("<script")
  expect(markdown + html).not.toContain("\x1b")
})

test("a stream larger than the heap is reported", async () => {
  const t = await setUp([DONE])
  const step = lines([
    { type: "tool_use", name: "t", input: { a: "x".repeat(5000) } },
    { type: "tool_result", name: "t", output: "y".repeat(5000) },
  ])
  t.write({ big: step.repeat(10_000) + lines([{ type: "result", exit_code: 0 }]) })
  const { code, stdout } = await t.hermes(["report", "big", "--html"], {
    env: { NODE_OPTIONS: "--max-old-space-size=80" },
  })
  expect(code).toBe(0)
  expect(stdout).toContain("steps left out")
})
