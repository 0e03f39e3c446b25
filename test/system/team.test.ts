import * as fs from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, setUp, shell } from "../support/harness.ts"

const page = fs.readFileSync(resolve(import.meta.dirname, "../../docs/team.md"), "utf8")
const script = Array.from(page.matchAll(/```sh\n(.*?)```/gs), ([, code]) => code).join("\n")
const write = (content) => call("write_file", { path: "sum.js", content })
const files = { "package.json": '{ "scripts": { "test": "node sum.js" } }', "sum.js": "throw 1\n" }
const printed = (t, more = "") => t.bash(`set -e; hermes() { "$HERMES" "$@" ${more}; }\n${script}`)

test("the page that sets up a repository works as printed", async () => {
  const t = await setUp([shell("echo npm publish"), write("const = 1\n"), write("const a = 1\n"), DONE], {
    git: true,
    files,
  })
  const run = await printed(t)
  expect(run, run.stderr).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/pre_tool_call: .*guard\.sh.*Finished\.\n$/s),
  })
  const [published, broken, mended] = t.requests.at(-1).results
  expect(published).toContain("Releases are made by people.")
  expect(broken).toContain("SyntaxError")
  expect(mended).not.toContain("SyntaxError")
})

test("in the sandbox, the run can't rewrite, replace or move its guard", async () => {
  const attempts = ["echo exit > .hermes/guard.sh", "rm .hermes/guard.sh", "mv .hermes old"].map((command) =>
    shell(command),
  )
  const edit = call("write_file", { path: ".hermes/guard.sh", content: "#!/bin/sh\n" })
  const t = await setUp([...attempts, edit, shell("echo npm publish"), write("\n"), DONE], { git: true, files })
  expect((await printed(t, "--sandbox workspace-write")).code).toBe(0)
  expect(t.git("status", "--porcelain")).toBe(" M sum.js")
  expect(t.requests.at(-1).results[4]).toContain("Releases are made by people.")
})
