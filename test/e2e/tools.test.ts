import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, isAlive, STUBBORN, setUp, shell } from "../support/harness.ts"

/** Runs the calls in one reply, and gives their results in order. */
const use = async (replies, setup = {}, args = []) => {
  const t = await setUp([{ calls: replies.flatMap(({ calls }) => calls) }, DONE], setup)
  setup.before?.(t)
  const run = await t.chat(args)
  expect(run.ending).toBe("0")
  const errors = run
    .of("tool_use")
    .map((use) => run.tools.find((result) => result.tool_call_id === use.tool_call_id).is_error)
  return { t, run, errors, outputs: t.requests[1].results }
}

test("terminal behaves as a script's shell would", async () => {
  const { outputs } = await use(
    [
      shell("echo a; echo b > /dev/stderr; echo c > /dev/stdout; cat; exit 4"),
      shell("pwd; echo 'it'\\''s $HOME' \"é\n\"", { workdir: "sub" }),
      shell("true"),
      shell("kill -INT $$; echo survived"),
      shell("true", { workdir: "missing" }),
      shell("echo \0"),
    ],
    { files: { "sub/x": "" } },
  )
  expect(outputs).toEqual([
    "a\nb\nc\n[exit 4]",
    expect.stringMatching(/work\/sub\nit's \$HOME é\n\n$/),
    "[no output]",
    "[exit 130]",
    expect.stringContaining("No such file or directory"),
    expect.stringContaining("NUL"),
  ])
})

test("each command leads a process group of its own", async () => {
  expect((await use([shell("echo $(($(ps -o pgid= -p $$) - $$))")])).outputs).toEqual(["0\n"])
})

test("a command that kills its parent or wipes the temp folder spoils no later one", async () => {
  const { outputs } = await use([
    shell("kill -KILL $PPID"),
    shell('rm -r "$(dirname "$(readlink /proc/$$/fd/1 || echo /none/x)")"'),
    shell("echo fine"),
  ])
  expect(outputs[2]).toBe("fine\n")
})

test("a time-out ends the call's tree, and spares an earlier background child", async () => {
  const { outputs } = await use([
    shell("sleep 60 & echo $! > earlier"),
    shell(`echo begun; ${STUBBORN} & wait`, { timeout: 1 }),
    shell("ps -o stat= -p $(cat pid) | grep -v Z; kill -0 $(cat earlier) && echo spared"),
  ])
  expect(outputs.slice(1)).toEqual([expect.stringMatching(/^begun\n\[Stopped after 1 s/), "spared\n"])
})

test("a background command has a log, and ends with the run", async () => {
  const t = await setUp(({ results }) => {
    if (results.length === 0) return shell("echo serving; exec sleep 60", { background: true })
    return results.length === 1
      ? shell(`until grep serving ${results[0].match(/goes to (\S+)/)[1]}; do sleep 0.02; done`)
      : DONE
  })
  const { tools } = await t.chat()
  expect([tools[1].output, isAlive(Number(tools[0].output.match(/\d+/)[0]))]).toEqual(["serving\n", false])
})

test("read_file pages, and refuses what is not a text file", async () => {
  const files = {
    a: "\ufeffone\r\ntwo\r\nthree",
    empty: "",
    binary: Buffer.from([0, 1]),
    wide: `${"x".repeat(100)}\n`.repeat(1000),
  }
  const reads = [
    { path: "a" },
    { path: "a", offset: 2, limit: 1 },
    { path: "a", offset: 9 },
    { path: "empty", limit: null },
    { path: "wide" },
  ]
  const bad = ["binary", ".", "missing", "/dev/zero"].map((path) => ({ path }))
  const { outputs, errors } = await use(
    [...reads, ...bad].map((args) => call("read_file", args)),
    { files },
  )
  expect(outputs.slice(0, 4)).toEqual([
    "1|one\n2|two\n3|three\n",
    "2|two\n[More follows: read on with offset 3.]",
    "[a has 3 lines.]",
    "[empty has 0 lines.]",
  ])
  expect(outputs[4]).toMatch(/\n397\|x{100}\n\[More follows: read on with offset 398.\]$/)
  expect(errors.slice(5)).toEqual([true, true, true, true])
})

test("write_file makes folders, and keeps a file's mode, link, BOM and line ends", async () => {
  const before = (t) => fs.symlinkSync("run.sh", join(t.cwd, "link"))
  const writes = ["new/deep/a", "link", "windows"].map((path) => call("write_file", { path, content: "x\ny\n" }))
  const { t } = await use(writes, { files: { "run.sh": "#!/bin/sh", windows: "\ufeffa\r\n" }, before })
  expect([t.read("new/deep/a"), t.read("run.sh"), t.read("windows")]).toEqual(["x\ny\n", "x\ny\n", "\ufeffx\r\ny\r\n"])
  expect([fs.statSync(join(t.cwd, "run.sh")).mode & 0o777, fs.lstatSync(join(t.cwd, "link")).isSymbolicLink()]).toEqual(
    [0o755, true],
  )
})

test("a failed patch changes nothing and says where to look", async () => {
  const source = "def total(items):\n    return sum(item.price for item in items)\n\nx = 1\nx = 1\n"
  const patches = ["return sum(item.cost for item in items)", "x = 1"].map((old_string) =>
    call("patch", { path: "a", old_string, new_string: "pass" }),
  )
  const { t, outputs } = await use(patches, { files: { a: source } })
  expect(outputs).toEqual([
    expect.stringContaining("2|    return sum(item.price"),
    expect.stringContaining("lines 4, 5"),
  ])
  expect(t.read("a")).toBe(source)
})

test("search_files honours .gitignore under a glob too, and takes its pattern as data", async () => {
  const files = {
    ".gitignore": "*.min.js\n",
    "src/a.js": "--needle\n",
    "src/deep/b.ts": "needle\n",
    "lib/c.js": "needle\n",
    "x.min.js": "needle\n",
    ".github/w.yml": "",
  }
  const searches = [
    { pattern: "needle", file_glob: "*.js" },
    { pattern: "--needle" },
    { pattern: "src/**/*.{js,ts}", target: "files" },
    { pattern: "yml", target: "files" },
    { pattern: "needle", limit: 1 },
    { pattern: "absent" },
    { pattern: "*.rs", target: "files" },
    { pattern: "(" },
  ]
  expect(
    (
      await use(
        searches.map((args) => call("search_files", args)),
        { files },
      )
    ).outputs,
  ).toEqual([
    "lib/c.js:1:needle\nsrc/a.js:1:--needle",
    "src/a.js:1:--needle",
    "src/a.js\nsrc/deep/b.ts",
    ".github/w.yml",
    expect.stringMatching(/^[^\n]*\n\[More results/),
    "No matches.",
    "No matches.",
    expect.stringContaining("regex parse error"),
  ])
})

test("bad calls go back to the model with what is wrong", async () => {
  const { t, outputs } = await use([
    call("no.such", {}),
    call("terminal", '{"command'),
    call("patch", { path: [] }),
    call("terminal", `{"a":${"[".repeat(9000)}${"]".repeat(9000)}}`),
  ])
  expect(outputs).toEqual([
    expect.stringContaining("The tools are: terminal,"),
    expect.stringContaining("not a JSON object"),
    expect.stringMatching(/old_string: is missing.*path: Expected string/),
    expect.stringContaining("not a JSON object"),
  ])
  expect(t.requests[1].body.messages[2].tool_calls.slice(0, 2).map((each) => each.function)).toEqual([
    { name: "no_such", arguments: "{}" },
    { name: "terminal", arguments: "{}" },
  ])
})

test("-t is an allow-list, in which a name that we lack only warns", async () => {
  const { t, run, errors } = await use([shell("touch ran")], {}, ["-t", "file,browser"])
  expect([t.requests[0].tools, errors, t.has("ran")]).toEqual([
    ["read_file", "write_file", "patch", "search_files", "give_up"],
    [true],
    false,
  ])
  expect(run.stderr).toContain("browser")
})

test("file tools keep off credential files, by their real path, unless --yolo", async () => {
  const before = (t) => fs.symlinkSync(join(t.hermesHome, "auth.json"), join(t.cwd, "innocent"))
  const calls = [
    call("read_file", { path: "innocent" }),
    call("write_file", { path: "~/.ssh/authorized_keys", content: "" }),
    call("search_files", { pattern: "refresh", path: "~", file_glob: "auth*" }),
  ]
  const setup = { homeFiles: { "auth.json": "refresh" }, before }
  const { run, outputs } = await use(calls, setup)
  expect([run.result.denials.map(({ rule }) => rule), outputs[2]]).toEqual([
    ["credential_file", "credential_file"],
    "No matches.",
  ])
  expect((await use(calls, setup, ["--yolo"])).errors).toEqual([false, false, false])
})
