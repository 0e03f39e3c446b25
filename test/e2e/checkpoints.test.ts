import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, STUBBORN, setUp, shell } from "../support/harness.ts"

const write = (path, content) => call("write_file", { path, content })
const restore = (t, ...args) => t.hermes(["checkpoints", "restore", ...args])

test.each([true, false])("a restore undoes the run byte for byte, and can be undone (git: %s)", async (git) => {
  const files = {
    ".gitattributes": "* text=auto\n",
    ".gitignore": "secret\n",
    crlf: "a\r\n",
    "run.sh": "#!/bin/sh",
    "dir/é b": "1",
    secret: "s",
    "../outside": "o",
  }
  const t = await setUp(
    [
      write("secret", "new"),
      write("../outside", "new"),
      shell("echo b > crlf; rm -r run.sh dir; ln -s crlf dir; mkdir -p n/m; touch n/m/o"),
      DONE,
    ],
    { files, git },
  )
  const run = await t.chat(["--checkpoints"])
  const seen = ["crlf", "dir", "dir/é b", "n/m/o", "run.sh"]
  expect(run.result.changed_files).toEqual(git ? seen : ["../outside", ...seen, "secret"])
  expect((await t.hermes(["checkpoints", "diff", run.id])).stdout).toContain(
    "--- a/crlf\n+++ b/crlf\n@@ -1,1 +1,1 @@\n-a\r\n+b\n",
  )
  const { code, stdout } = await restore(t, run.id)
  expect(code).toBe(0)
  expect(t.has("n")).toBe(false)
  expect(fs.statSync(join(t.cwd, "run.sh")).mode & 0o100).toBe(0o100)
  for (const [name, content] of Object.entries(files)) expect(t.read(name)).toBe(content)
  expect((await restore(t, stdout.trim().split(" ").at(-1))).code).toBe(0)
  expect(t.read("dir")).toBe("b\n")
  expect(t.read("secret")).toBe("new")
  expect(t.has("run.sh")).toBe(false)
})

test("what someone else changes, during the run or after, is not the run's", async () => {
  const t = await setUp(
    (_, number) => {
      if (number === 1) t.write({ mine: "edited meanwhile" })
      return number < 2 ? shell(`echo run > ${"ab"[number]}`) : DONE
    },
    { files: { a: "old", b: "old", mine: "old" } },
  )
  const { id, result } = await t.chat(["--checkpoints"])
  t.write({ a: "edited since" })
  expect(result.changed_files).toEqual(["a", "b"])
  expect((await restore(t, id)).code).toBe(1)
  expect(t.read("b")).toBe("run\n")
  await restore(t, `${id}.2`)
  expect(t.read("b")).toBe("old")
  await restore(t, id, "--force")
  expect(t.read("a")).toBe("old")
  expect(t.read("mine")).toBe("edited meanwhile")
  await restore(t, (await t.json(["checkpoints"]))[0].id)
  expect(t.read("a")).toBe("edited since")
})

const LATE = "until [ -e ../go ]; do sleep 0.01; done; echo late > a; touch ../gone"

test.each([{ command: `(${LATE}) &` }, { command: `${LATE}; sleep 60`, background: true }])(
  "what a background process writes is the run's: %j",
  async (input) => {
    const t = await setUp(async (_, number) => {
      if (number === 0) return call("terminal", input)
      t.write({ "../go": "" })
      await expect.poll(() => t.has("../gone"), { timeout: 20_000 }).toBe(true)
      return DONE
    })
    expect((await t.chat(["--checkpoints"])).result.changed_files).toEqual(["a"])
  },
)

test("a run killed in a step can be undone with --force", async () => {
  const t = await setUp([shell(`rm a; ${STUBBORN}`)], { files: { a: "old" } })
  const started = t.startChat(["--checkpoints"])
  await t.stubbornPid()
  const [{ id }] = await t.json(["checkpoints"])
  expect((await restore(t, id, "--force")).stderr).toContain("still going")
  started.child.kill("SIGKILL")
  await started.done
  expect((await restore(t, id)).code).toBe(1)
  expect((await restore(t, id, "--force")).code).toBe(0)
  expect(t.read("a")).toBe("old")
})

test("a step that can't be covered is not run", async () => {
  const t = await setUp([shell("rm data"), DONE], {
    files: { data: Buffer.alloc(2 ** 21) },
    config: { checkpoints: { enabled: true, max_total_size_mb: 1 } },
  })
  expect((await t.chat()).tools[0].output).toContain("Not run")
  expect(t.has("data")).toBe(true)
})
