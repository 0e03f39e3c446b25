import { Readable } from "node:stream"
import { expect, test } from "vitest"
import { codeQualityReport, githubReport, sarifReport } from "../../src/report/annotations.ts"
import { htmlReport } from "../../src/report/html.ts"
import { markdownReport, pullRequestReport } from "../../src/report/markdown.ts"
import { readRuns } from "../../src/report/runs.ts"

const read = (events, around = (line) => line) =>
  readRuns(
    Readable.from(
      events.map((event, at) => Buffer.from(`${around(JSON.stringify({ ...event, timestamp: 1000 * at }))}\n`)),
    ),
  )
const html = (runs) => [...htmlReport(runs)].join("")

const INIT = { type: "system", subtype: "init", model: "m", session_id: "s", query: "Mend the sum." }
const result = (exit_code, more = {}) => ({
  type: "result",
  exit_code,
  text: "It adds now.",
  tokens: { total: 3 },
  ...more,
})
const terminal = (tool_call_id, command, is_error, more = {}) => [
  { type: "tool_use", name: "terminal", tool_call_id, input: { command }, ...more },
  { type: "tool_result", name: "terminal", tool_call_id, output: "", is_error, ...more },
]
const patch = (path, lines) => `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1,2 @@\n${lines}\n`
const FINDING = { path: "a b,c.js", line: 2, severity: "note", title: "Off: by 1%", body: "One\n::error::two" }
const review = (...findings) => [INIT, result(0, { structured: { summary: "Fine.", findings } })]

const FIX = [
  INIT,
  ...terminal("verify_1", "npm test", true),
  ...terminal("c1", "git push --force", true),
  ...terminal("verify_2", "npm test", false),
  result(0, {
    cost_usd: 0.25,
    checks: [{ command: "npm test", before: 1, after: 0, attempts: 1 }],
    denials: [{ tool_call_id: "c1", rule: "force_push" }],
    changed_files: ["sum.js", "sum.test.js"],
    changed_tests: ["sum.test.js"],
    diff: patch("sum.js", "-minus\n+plus\n+more"),
    worktree: { branch: "hermes/fix", path: "/home/me/tree" },
  }),
]

test.each([markdownReport, pullRequestReport, html])("a report has the evidence (%#)", async (write) => {
  const report = write(await read(FIX))
  expect(report).toContain("Mend the sum.")
  expect(report).toMatch(/npm test.*failed \(exit 1\).*passed/)
  expect(report).toMatch(/sum\.js.*\+2 −1/)
  expect(report).toMatch(/Changed tests.*sum\.test\.js/s)
  expect(report).toMatch(/git push --force.*force_push/)
  expect(report).toMatch(/hermes\/fix.*\$0\.2500/s)
  expect(report).not.toMatch(/failed calls/i)
})

test("a pull request leads with what changed, unless the run failed", async () => {
  const body = pullRequestReport(await read(FIX))
  expect(body).toMatch(/^### What changed\n\n```text\nIt adds now/)
  expect(body).not.toContain("/home/me")
  const failure = { type: "Partial", reason: "verify" }
  expect(pullRequestReport(await read([INIT, result(1, { failure })]))).toMatch(
    /^## ❌ Failed \(exit 1\): a check fails/,
  )
})

test("the HTML has the diff, and a sub-agent's calls under their own parent", async () => {
  expect(html(await read(FIX))).toContain('<span class="green">+plus</span>')
  const [[a, aEnd], [b, bEnd]] = [terminal("a", "first", false), terminal("b", "second", false)]
  const page = html(
    await read([INIT, a, b, ...terminal("b", "inner", false, { parent_tool_call_id: "a" }), aEnd, bEnd]),
  )
  expect(page).toMatch(/>first<.*tool nested.*>inner<.*>second</s)
  expect(page).not.toContain("no result<")
})

test.each([
  [[1, 0], 1],
  [[0, 75, 1], 1],
  [[undefined, 0], 1],
  [[0, 0], 0],
  [[...Array(30).fill(0), 130], 130],
])("runs that end %j give %i", async (codes, expected) => {
  const runs = await read(codes.flatMap((code) => (code === undefined ? [INIT] : [INIT, result(code)])))
  expect(runs.exitCode).toBe(expected)
  expect(markdownReport(runs)).toMatch(expected === 0 ? /^# ✅/ : /^# ❌ .*\n\n## ❌/)
})

test.each(["2027-01-04T11:43:28.1234567Z ", "job\tstep\t\ufeff2027-01-04T11:43:28Z ", "[11:43:28] \x1b[32m"])(
  "a stream with %j before each line is read",
  async (prefix) => expect((await read(FIX, (line) => prefix + line)).exitCode).toBe(0),
)

test("a report of any size fits in a comment, and says what it leaves out", async () => {
  const findings = Array.from({ length: 2000 }, () => ({ ...FINDING, body: "word ".repeat(500) }))
  const changed_files = Array.from({ length: 20_000 }, (_, at) => `src/${at}.js`)
  const run = [INIT, result(0, { changed_files, structured: { summary: "`".repeat(100_000), findings } })]
  const report = markdownReport(await read([...run, ...run]))
  expect(report.length).toBeLessThan(65_536)
  expect(report).toMatch(/src\/0\.js.*and \d+ more.*Off: by.*and \d+ more/s)
})

test("an annotation is one line, the worst first, with its text escaped", async () => {
  expect(githubReport(await read(review(FINDING, { ...FINDING, severity: "error", body: "" })))).toBe(
    "::error file=a b%2Cc.js,line=2,title=Off%3A by 1%25::Off: by 1%25\n" +
      "::notice file=a b%2Cc.js,line=2,title=Off%3A by 1%25::One%0A: :error::two\n",
  )
})

test("findings that are alike get fingerprints of their own, which outlast a move", async () => {
  const prints = async (...findings) =>
    codeQualityReport(await read(review(...findings))).map((each) => each.fingerprint)
  const [first, second] = await prints(FINDING, { ...FINDING, line: 9 })
  expect(first).not.toBe(second)
  expect(await prints({ ...FINDING, line: 5 })).toEqual([first])
})

test("SARIF names a file by its URI, and never calls a failed review clean", async () => {
  const [found] = sarifReport(await read(review(FINDING))).runs
  expect(found.results[0].locations[0].physicalLocation.artifactLocation.uri).toBe("a%20b%2Cc.js")
  const [failed] = sarifReport(await read([INIT, result(1)])).runs
  expect(failed.results).toBeUndefined()
  expect(failed.invocations).toEqual([{ executionSuccessful: false }])
})

test("a file gets its counts from a subfolder too, and none if the diff was cut in it", async () => {
  const diff = `${patch("lib/a.js", "+one")}${patch("b.js", "+two")}[… cut: the patch is over 64 KiB …]\n`
  const report = markdownReport(
    await read([{ ...INIT, cwd: "/r/lib" }, result(0, { changed_files: ["a.js", "../b.js"], diff })]),
  )
  expect(report).toContain(
    "| `a.js` | changed | +1 −0 |\n| `../b.js` |  |  |\n\nThe stream has only a part of the diff.",
  )
})
