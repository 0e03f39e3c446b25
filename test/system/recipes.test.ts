import * as fs from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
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
  expect([await run(program, recipe(title)), await run(program, recipe(title))]).toMatchObject([
    { code: 0, stdout },
    { code: 1 },
  ])
})

test("the tests are fixed on a branch, which is pushed with a report", async () => {
  const { t, run } = await setUpShell([DONE, shell("touch fixed"), DONE], {
    "package.json": '{"scripts":{"test":"test -e fixed"}}',
  })
  t.git("init", "-q", "--bare", "../origin")
  t.git("remote", "add", "origin", `${t.root}/origin`)
  expect(await run("bash", recipe("Fix the tests"))).toMatchObject({ code: 0 })
  expect([t.git("-C", "../origin", "log", "--all", "-1", "--format=%s", "--", "fixed"), t.has("fixed")]).toEqual([
    "Fix the failing tests",
    false,
  ])
  expect(t.read("../home/pull-request")).toContain("Done (exit 0)")
})
