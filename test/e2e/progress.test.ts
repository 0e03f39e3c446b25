import { expect, test } from "vitest"
import { DONE, setUp, shell } from "../support/harness.ts"

const FORGED = "x\n::error::a\n ##[error]b"
const COMMAND = /^\s*::|##\[/m

test("--progress writes the person's view to stderr, and the stream stays whole", async () => {
  const t = await setUp([{ text: "Looking.", ...shell("echo hi") }, DONE])
  expect((await t.chat(["--progress"])).stderr).toMatch(/^Looking\.\n✓ terminal echo hi .*\nFinished\.\n\n✓ done/)
})

test("the view is written once when stdout and stderr are one", async () => {
  const t = await setUp([DONE])
  expect((await t.bash('"$HERMES" chat -q Go --progress 2>&1')).stdout.match(/Finished/g)).toHaveLength(1)
})

test("under CI only -Q's answer can hold a workflow command", async () => {
  const t = await setUp([{ text: FORGED }])
  const env = { CI: "true" }
  const stream = await t.chat(["--progress"], { env })
  expect(stream.result.text).toBe(FORGED)
  expect(stream.stdout + stream.stderr).not.toMatch(COMMAND)
  for (const args of [
    ["chat", "-q", "Go"],
    ["sessions", "show", stream.id],
    ["report", "-"],
    ["report", "-", "--html"],
  ]) {
    const { stdout } = await t.hermes(args, { env, input: stream.stdout })
    expect(stdout).toContain("error")
    expect(stdout).not.toMatch(COMMAND)
  }
  expect((await t.hermes(["-z", "Go"], { env })).stdout).toBe(`${FORGED}\n`)
})
