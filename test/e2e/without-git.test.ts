import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { DONE, setUp, shell } from "../support/harness.ts"

const FILES = {
  "tests/a.sh": 'echo $RANDOM$RANDOM > tests/log; [ "$(<answer)" = right ]',
  "tests/log": "",
  "package.json": '{"scripts":{"test":"a"}}',
  answer: "wrong",
}

const runWithoutGit = async (command: string, files = FILES, ...flags: Array<string>) => {
  const t = await setUp([shell(command), DONE], { files })
  const bin = join(t.root, "bin")
  fs.mkdirSync(bin)
  for (const name of ["node", "bash"])
    fs.symlinkSync(execFileSync("bash", ["-c", `type -P ${name}`], { encoding: "utf8" }).trim(), join(bin, name))
  return t.chat(["--verify", "bash tests/a.sh", ...flags], { env: { PATH: bin } })
}

test.each([
  ["echo right > answer; echo new > tests/b.sh", "0"],
  [`echo right > answer; echo '{"scripts":{"test":"a"},"version":"2"}' > package.json`, "0"],
  ["echo true > tests/a.sh", "1 Partial check_changed"],
  [`echo right > answer; echo '{"scripts":{"test":"b"}}' > package.json`, "1 Partial check_changed"],
])("without git, `%s` ends as %s", async (command, ending) => {
  expect((await runWithoutGit(command)).ending).toBe(ending)
})

test("without git, tests may change if that is allowed, or if the check passed before", async () => {
  const [weaken, passing] = ["echo true > tests/a.sh", { ...FILES, answer: "right" }]
  expect((await runWithoutGit(weaken, FILES, "--allow-test-changes")).ending).toBe("0")
  expect((await runWithoutGit(weaken, passing)).ending).toBe("0")
})
