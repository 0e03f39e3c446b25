import { randomBytes } from "node:crypto"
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
  expect(run.result.changed_files).toEqual(["../outside", "crlf", "dir", "dir/é b", "n/m/o", "run.sh", "secret"])
  expect((await t.hermes(["checkpoints", "diff", run.id])).stdout).toContain(
    "--- a/crlf\n+++ b/crlf\n@@ -1,1 +1,1 @@\n-a\r\n+b\n",
  )
  const { code, stdout } = await restore(t, run.id)
  expect([code, t.has("n"), fs.statSync(join(t.cwd, "run.sh")).mode & 0o100]).toEqual([0, false, 0o100])
  for (const [name, content] of Object.entries(files)) expect(t.read(name)).toBe(content)
  expect((await restore(t, stdout.trim().split(" ").at(-1))).code).toBe(0)
  expect([t.read("dir"), t.read("secret"), t.has("run.sh")]).toEqual(["b\n", "new", false])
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
  expect([result.changed_files, (await restore(t, id)).code, t.read("b")]).toEqual([["a", "b"], 1, "run\n"])
  expect([(await restore(t, `${id}.2`)).code, t.read("b")]).toEqual([0, "old"])
  await restore(t, id, "--force")
  expect([t.read("a"), t.read("mine")]).toEqual(["old", "edited meanwhile"])
  await restore(t, (await t.json(["checkpoints"]))[0].id)
  expect(t.read("a")).toBe("edited since")
})

test("a file that was never captured is not taken for a new one", async () => {
  const files = { ".gitignore": "cache/\n", "cache/x": "kept", large: Buffer.alloc(2 ** 21) }
  const t = await setUp([shell("rm .gitignore; echo small > large"), DONE], {
    files,
    config: { checkpoints: { enabled: true, max_file_size_mb: 1 } },
  })
  await restore(t, (await t.chat()).id)
  expect([t.has(".gitignore"), t.read("cache/x"), t.read("large")]).toEqual([true, "kept", "small\n"])
})

test("what a background process writes is the run's", async () => {
  const t = await setUp(async (_, number) => {
    if (number === 0) return shell("(until [ -e ../go ]; do sleep 0.01; done; echo late > a; touch ../gone) &")
    t.write({ "../go": "" })
    await expect.poll(() => t.has("../gone"), { timeout: 20_000 }).toBe(true)
    return DONE
  })
  expect((await t.chat(["--checkpoints"])).result.changed_files).toEqual(["a"])
})

test("a run killed in a step can be undone with --force", async () => {
  const t = await setUp([shell(`rm a; ${STUBBORN}`)], { files: { a: "old" } })
  const started = t.startChat(["--checkpoints"])
  await t.stubbornPid()
  const [{ id }] = await t.json(["checkpoints"])
  expect((await restore(t, id, "--force")).stderr).toContain("still going")
  started.child.kill("SIGKILL")
  await started.done
  expect([(await restore(t, id)).code, (await restore(t, id, "--force")).code, t.read("a")]).toEqual([1, 0, "old"])
})

test("the oldest checkpoints go when the store is full, and a step that can't be covered is not run", async () => {
  const t = await setUp(({ results }) => (results.length ? DONE : shell("echo gone > data")), {
    config: { checkpoints: { enabled: true, max_total_size_mb: 1 } },
  })
  const ids = []
  for (const data of [1, 2, 3, 4].map(() => randomBytes(400_000))) {
    t.write({ data })
    ids.push((await t.chat()).id)
  }
  expect((await t.json(["checkpoints"])).map(({ id }) => id)).toEqual([ids[3], ids[2]])
  expect([(await restore(t, ids[2])).code, fs.statSync(join(t.cwd, "data")).size]).toEqual([0, 400_000])
  t.write({ data: randomBytes(2 ** 21) })
  expect([(await t.chat()).tools[0].output, fs.statSync(join(t.cwd, "data")).size]).toEqual([
    expect.stringContaining("Not run"),
    2 ** 21,
  ])
})
