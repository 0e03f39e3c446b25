import * as fs from "node:fs"
import { expect, test } from "vitest"
import { call, readStream, setUp } from "../support/harness.ts"

const FINDING = { path: "a.js", line: 2, severity: "warning", title: "Off by one", body: "It reads past the end." }
const verdict = (...findings) => ({ text: JSON.stringify({ summary: "Looked.", findings }) })

const pullRequest = async (script, change = {}, { files = {}, config = {} } = {}) => {
  const t = await setUp(script, { git: true, files: { "a.js": "one\n", ...files }, config })
  t.git("checkout", "-qb", "change")
  t.write({ "a.js": "one\nADDED\n", ...change })
  t.commitAll()
  const review = (args = [], options?) =>
    t.hermes(["review", "--format", "stream-json", ...args], options).then(readStream)
  return { t, review }
}

test("a review only reads, and a finding at a place that doesn't exist goes back", async () => {
  const { t, review } = await pullRequest([
    call("write_file", { path: "b.js", content: "" }),
    verdict({ ...FINDING, line: 3 }, { ...FINDING, path: "../home/.gitconfig" }),
    verdict({ ...FINDING, path: "./a.js" }),
  ])
  const { result } = await review(["-q", "Mind the loops."])
  expect(result).toMatchObject({ exit_code: 0, structured: { findings: [FINDING] } })
  expect(t.requests[0].tools.sort()).toEqual(["give_up", "read_file", "search_files"])
  expect(t.requests[0].text).toMatch(/Mind the loops.*2 \+ADDED/)
  expect(t.requests[2].body.messages.at(-1).content).toMatch(/a\.js:3 \(it has 2 lines\).*gitconfig:2 \(no such file/)
  expect(t.has("b.js")).toBe(false)
})

test("--fail-on keeps the findings, and a person reads them in place of the JSON", async () => {
  const { t, review } = await pullRequest([verdict(FINDING)])
  const red = await review(["--fail-on", "warning"])
  expect(red.ending).toBe("1 Partial findings")
  expect(red.result.structured.findings).toEqual([FINDING])
  const { code, stdout } = await t.hermes(["review", "--fail-on", "error"])
  expect(code).toBe(0)
  expect(stdout).toMatch(/^\na\.js:2: warning: Off by one\n {4}It reads past the end\.\n/)
})

test("rules, their imports and skills are the base's, and the change can't hide a file", async () => {
  const skill = (word) => `---\nname: lint\ndescription: ${word}\n---\nBody`
  const rules = (word) => ({
    "CLAUDE.md": `${word}-RULE @docs/style.txt`,
    "docs/style.txt": `${word}-IMPORT`,
    ".agents/skills/lint/SKILL.md": skill(`${word}-SKILL`),
  })
  const planted = {
    ...rules("PLANTED"),
    "HERMES.md": "PLANTED",
    ".gitattributes": "*.js -diff\n*.pdf binary",
    "logo.png": "\0PIXELS",
    "book.pdf": `${"PIXELS ".repeat(2000)}\0`,
  }
  const { t, review } = await pullRequest([verdict()], planted, { files: rules("BASE") })
  fs.mkdirSync(`${t.root}/tmp`)
  const { stderr } = await review([], { cwd: `${t.cwd}/docs`, env: { TMPDIR: `${t.root}/tmp` } })
  const [system, task] = t.requests[0].body.messages
  expect(system.content).toMatch(/BASE-RULE.*BASE-IMPORT.*BASE-SKILL/s)
  expect(system.content).not.toContain("PLANTED")
  expect(task.content).toContain("+ADDED")
  expect(task.content).not.toContain("PIXELS")
  expect(stderr).toContain("not reviewed: book.pdf, logo.png\n")
  expect(fs.readdirSync(`${t.root}/tmp`)).toEqual([])
})

test("a diff too large for the window is read in parts, whose findings all count", async () => {
  const lines = Array.from({ length: 2000 }, (_, at) => `line-${at} of a long file`)
  const { t, review } = await pullRequest(
    ({ text }) => (text.includes("line-1999 ") ? verdict({ ...FINDING, path: "big.txt", line: 2000 }) : verdict()),
    { "big.txt": lines.join("\n") },
    { config: { model: { context_length: 20_000 } } },
  )
  expect((await review(["--fail-on", "warning"])).ending).toBe("1 Partial findings")
  expect(t.requests.length).toBeGreaterThan(2)
  expect(new Set(t.requests.flatMap(({ text }) => text.match(/line-\d+/g) ?? [])).size).toBe(2000)
})

test("with no change there is no call, and no need of a key", async () => {
  const { t, review } = await pullRequest([verdict()])
  t.write({ "run.jsonl": "untracked" })
  const { result } = await review(["--base", "change", "--ignore-user-config"])
  expect(result).toMatchObject({ exit_code: 0, structured: { findings: [] } })
  expect(t.requests).toEqual([])
})

test("a shallow clone is told what to fetch, and that works", async () => {
  const { t, review } = await pullRequest([verdict()])
  t.git("clone", "-q", "--depth=1", `file://${t.cwd}`, "../shallow")
  const there = { cwd: `${t.root}/shallow`, env: { GITHUB_BASE_REF: "main" } }
  const { ending, result } = await review([], there)
  expect(ending).toBe("1 InitFailed config")
  await t.bash(result.error.match(/`(git fetch.*?)`/)[1], there)
  expect((await review([], there)).ending).toBe("0")
  expect(t.requests[0].text).toContain("+ADDED")
})

test("a part that could not be reviewed fails the run", async () => {
  const { review } = await pullRequest(
    ({ text }) => (text.includes("LAST-LINE") ? { status: 500 } : verdict()),
    { "big.txt": `${"a line of a long file\n".repeat(2000)}LAST-LINE` },
    { config: { model: { context_length: 20_000 } } },
  )
  expect((await review()).ending).toBe("1 RateLimited server_error")
})
