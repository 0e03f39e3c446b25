import * as fs from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { parse } from "yaml"
import { DONE, setUp, shell } from "../support/harness.ts"

const page = fs.readFileSync(resolve(import.meta.dirname, "../../docs/recipes.md"), "utf8")
const recipe = (title) => page.split(`\n## ${title}`)[1].match(/```\w+\n(.*?)```/s)[1]

const setUpShell = async (script, files = {}) => {
  const programs = {
    "../bin/hermes": '#!/bin/sh\nexec "$HERMES" "$@"',
    "../bin/gh": '#!/bin/sh\ncat > "$HOME/pull-request"',
  }
  const t = await setUp(script, { git: true, files: { ...files, ...programs } })
  return {
    t,
    run: (program, text) =>
      t.launch(program, ["-c", text], { env: { PATH: `${t.root}/bin:${process.env.PATH}` } }).done,
  }
}

test.each([
  ["jq", "bash", "Finished. (25 tokens)\n"],
  ["Python", "python3", "Finished.\n"],
])("%s prints the answer, and fails when the run does", async (title, program, stdout) => {
  const { run } = await setUpShell([DONE, { status: 500 }])
  expect(await run(program, recipe(title))).toMatchObject({ code: 0, stdout })
  expect((await run(program, recipe(title))).code).toBe(1)
})

const withOrigin = async (script, check) => {
  const files = { "package.json": JSON.stringify({ scripts: { test: check } }), ".gitignore": "coverage", old: "" }
  const { t, run } = await setUpShell(script, files)
  t.git("init", "-q", "--bare", "../origin")
  t.git("remote", "add", "origin", `${t.root}/origin`)
  return { t, run, pushed: () => t.git("-C", "../origin", "log", "--all", "-1", "--format=%s", "--name-status") }
}

test("the tests are fixed on a branch, which is pushed with a report and without the tests' litter", async () => {
  const { t, run, pushed } = await withOrigin(
    [DONE, shell("echo x > fixed; rm old"), DONE],
    "touch litter; test -e fixed",
  )
  expect(await run("bash", recipe("Fix the tests"))).toMatchObject({ code: 0 })
  expect(pushed()).toBe("Fix the failing tests\n\nA\tfixed\nD\told")
  expect(t.has("fixed")).toBe(false)
  expect(t.read("../home/pull-request")).toMatch(/^### What changed.*Done \(exit 0\)/s)
})

test("nothing is pushed when only ignored files were written", async () => {
  const { run, pushed } = await withOrigin([shell("npm test"), DONE], "touch coverage")
  expect(await run("bash", recipe("Fix the tests"))).toMatchObject({ code: 0, stdout: "Nothing needed fixing.\n" })
  expect(pushed()).toBe("")
})

test("GitLab's job keeps its 75 on an older runner, and then reports its findings", async () => {
  const findings = [{ path: "old", line: 1, severity: "error", title: "Wrong", body: "Very." }]
  const { t, run } = await withOrigin(
    [{ status: 429 }, { text: JSON.stringify({ summary: "Bad.", findings }) }],
    "true",
  )
  t.git("push", "-q", `${t.root}/origin`, "main")
  t.write({ old: "new" })
  const { script, after_script } = parse(recipe("GitLab CI")).review
  // How such a runner starts a script.
  const asRunner = (lines) =>
    run("bash", `set -eo pipefail; CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main; : | eval '${lines.join("\n")}'`)
  expect((await asRunner(script)).code).toBe(75)
  expect((await asRunner(script)).code).toBe(1)
  await asRunner(after_script)
  expect(JSON.parse(t.read("findings.json"))).toMatchObject([{ location: { path: "old" } }])
})
