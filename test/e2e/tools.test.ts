import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, isAlive, KEY, STUBBORN, setUp, shell } from "../support/harness.ts"
import { serve } from "../support/site.ts"

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABAQAAAAA3bvkkAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==",
  "base64",
)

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
  let isChecked = false
  const t = await setUp((_, number) => {
    if (number === 0) return shell("sleep 600 & echo $! > earlier")
    // A busy machine may not get the tree started in time. Then it is given longer.
    if (!t.has("pid")) return shell(`echo begun; ${STUBBORN} & wait`, { timeout: 2 ** number / 4 })
    if (isChecked) return DONE
    isChecked = true
    return shell("ps -o stat= -p $(cat pid) | grep -v Z; kill -0 $(cat earlier) && echo spared")
  })
  const [stopped, checked] = (await t.chat()).tools.slice(-2)
  expect(stopped.output).toMatch(/^begun\n\[Stopped after [\d.]+ s/)
  expect(checked.output).toBe("spared\n")
})

test("a background command has a log, and ends with the run", async () => {
  const t = await setUp(({ results }) => {
    if (results.length === 0) return shell("echo serving; exec sleep 60", { background: true })
    return results.length === 1
      ? shell(`until grep serving ${results[0].match(/goes to (\S+)/)[1]}; do sleep 0.02; done`)
      : DONE
  })
  const { tools } = await t.chat()
  expect(tools[1].output).toBe("serving\n")
  expect(isAlive(Number(tools[0].output.match(/\d+/)[0]))).toBe(false)
})

test.runIf(process.platform === "linux")("background commands that have ended hold no descriptor", async () => {
  const count = shell("ls /proc/$(cat hermes.pid)/fd | wc -l")
  const t = await setUp(({ results }, number) => {
    if (number === 20) return DONE
    if (number === 3 || number === 19) return count
    const log = results.at(-1)?.match(/goes to (\S+)/)?.[1]
    return log
      ? shell(`until grep -F '[exit ${number - 1}]' ${log}; do sleep 0.01; done`)
      : shell(`exit ${number}`, { background: true })
  })
  const started = t.startChat()
  t.write({ "hermes.pid": String(started.child.pid) })
  const { tools } = await started.finished()
  expect(Number(tools[19].output)).toBeLessThan(Number(tools[3].output) + 6)
})

test("a command's output reaches the model as a terminal would show it, and colours hide no secret", async () => {
  const split = `printf '%s\\033[1m%s' $(echo ${KEY.slice(0, 9)} ${KEY.slice(9)})`
  const { outputs } = await use([shell("printf '\\033[31mred\\033[0m\\n1%%\\r2%%\\n'"), shell(split)])
  expect(outputs).toEqual(["red\n2%\n", "[masked:TEST_KEY]"])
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
  const bad = ["binary", "missing", "/dev/zero"].map((path) => ({ path }))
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
  expect(errors.slice(5)).toEqual([true, true, true])
})

test("read_file lists a folder, and shows an image unless the provider would refuse it", async () => {
  const tall = Buffer.from(PNG)
  tall.writeUInt32BE(9000, 20)
  const files = { "d/one.png": PNG, "d/sub/cut.png": PNG.subarray(0, 40), "d/.tall": tall }
  const reads = ["d", "d/one.png", "d/sub/cut.png", "d/.tall"].map((path) => call("read_file", { path }))
  const model = { api_mode: "anthropic_messages", default: "claude-sonnet-4-5" }
  const { t, run, errors } = await use(reads, { files, config: { model } })
  expect(run.tools.map(({ output }) => output)).toContain("1|.tall\n2|one.png\n3|sub/\n")
  expect(errors).toEqual([false, false, true, true])
  expect(t.requests[1].text).toContain(PNG.toString("base64"))
})

test("a file keeps its encoding, or the edit is refused", async () => {
  const latin1 = Buffer.from("José\nn=1\n", "latin1")
  const files = {
    a: latin1,
    b: latin1,
    c: latin1,
    wide: Buffer.from("\ufeffn", "utf16le"),
    stray: Buffer.concat([Buffer.from("é"), latin1]),
  }
  const { t, outputs, errors } = await use(
    [
      call("read_file", { path: "a" }),
      call("patch", { path: "a", old_string: "é", new_string: "üß" }),
      call("write_file", { path: "b", content: "José\n" }),
      call("write_file", { path: "c", content: "Jos\ufffd\n" }),
      call("patch", { path: "c", old_string: "1", new_string: "→" }),
      call("patch", { path: "wide", old_string: "n", new_string: "ab" }),
      call("patch", { path: "stray", old_string: "1", new_string: "é" }),
      call("patch", { path: "stray", old_string: "1", new_string: "2" }),
    ],
    { files },
  )
  const bytes = (name) => fs.readFileSync(join(t.cwd, name), "latin1")
  expect(outputs[0]).toMatch(/Latin-1.*\n1\|José\n/)
  expect(errors).toEqual([false, false, false, true, true, true, true, false])
  expect(bytes("a")).toBe("Josüß\nn=1\n")
  expect(bytes("b")).toBe("José\n")
  expect(bytes("c")).toBe("José\nn=1\n")
})

test("an edit in a file of millions of lines needs no room on the heap for them", async () => {
  const patches = [
    ["nope", "a"],
    ["last ", "end"],
  ].map(([old_string, new_string]) => call("patch", { path: "big", old_string, new_string }))
  const t = await setUp([...patches, DONE], { files: { big: `${"1,2\n".repeat(3_000_000)}last\n` } })
  const run = await t.chat([], { env: { NODE_OPTIONS: "--max-old-space-size=80" } })
  expect(run.tools.map(({ is_error }) => is_error)).toEqual([true, false])
  expect(t.read("big").slice(-8)).toBe("1,2\nend\n")
})

test("write_file makes folders, and keeps a file's mode, link, BOM and line ends", async () => {
  const before = (t) => fs.symlinkSync("run.sh", join(t.cwd, "link"))
  const writes = ["new/deep/a", "link", "windows"].map((path) => call("write_file", { path, content: "x\ny\n" }))
  const { t } = await use(writes, { files: { "run.sh": "#!/bin/sh", windows: "\ufeffa\r\n" }, before })
  expect(t.read("new/deep/a")).toBe("x\ny\n")
  expect(t.read("run.sh")).toBe("x\ny\n")
  expect(t.read("windows")).toBe("\ufeffx\r\ny\r\n")
  expect(fs.statSync(join(t.cwd, "run.sh")).mode & 0o777).toBe(0o755)
  expect(fs.lstatSync(join(t.cwd, "link")).isSymbolicLink()).toBe(true)
})

test("write_file refuses a line that read_file had cut", async () => {
  const t = await setUp(
    ({ results }) =>
      [call("read_file", { path: "a" }), call("write_file", { path: "a", content: results[0]?.slice(2) }), DONE][
        results.length
      ],
    { files: { a: "x".repeat(5000) } },
  )
  expect((await t.chat()).tools[1].is_error).toBe(true)
  expect(t.read("a")).toHaveLength(5000)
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

const NONE = expect.stringMatching(/^No matches.*what git ignores/)

/** Each case is a search's arguments and its output. */
const expectSearches = async (cases, setup) => {
  const { outputs } = await use(
    cases.map(([args]) => call("search_files", args)),
    setup,
  )
  for (const [at, [args, output]] of cases.entries()) expect(outputs[at], JSON.stringify(args)).toEqual(output)
}

test("search_files takes ripgrep's globs, which never bring back an ignored file", () =>
  expectSearches(
    [
      [{ pattern: "needle", file_glob: "*.js" }, "lib/c.js:1:needle\nsrc/a.js:1:--needle"],
      [{ pattern: "--needle" }, "src/a.js:1:--needle"],
      [{ pattern: "needle", file_glob: "!*.js" }, "src/deep/b.ts:1:needle"],
      [{ pattern: "needle", file_glob: "!src/" }, "lib/c.js:1:needle"],
      [{ pattern: "needle", file_glob: "{lib/*.js,src/deep/*}", output_mode: "files_only" }, "lib/c.js\nsrc/deep/b.ts"],
      [{ pattern: "needle", path: "src", file_glob: "deep/*.ts" }, "src/deep/b.ts:1:needle"],
      [{ pattern: "src/*", target: "files" }, "src/a.js"],
      [{ pattern: "src/**/*.{js,ts}", target: "files" }, "src/a.js\nsrc/deep/b.ts"],
      [{ pattern: "(app)/*", target: "files" }, "(app)/p"],
      [{ pattern: "yml", target: "files" }, ".github/w.yml"],
      [{ pattern: "*", target: "files", file_glob: "*.ts" }, "src/deep/b.ts"],
      [{ pattern: "*.min.js", target: "files" }, NONE],
    ],
    {
      files: {
        ".gitignore": "*.min.js\n",
        "../.gitignore": "*\n",
        "src/a.js": "--needle\n",
        "src/deep/b.ts": "needle\n",
        "lib/c.js": "needle\n",
        "lib/x.min.js": "needle\n",
        "(app)/p": "",
        ".github/w.yml": "",
      },
    },
  ))

test("search_files has context, pages, counts, and patterns of every kind", () =>
  expectSearches(
    [
      [{ pattern: "HIT", ignore_case: true, context: 1 }, "1-a\nf:2:hit\n3-b\n--\n5-d\nf:6:hit\nf:7:hit"],
      [{ pattern: "hit", context: 1, limit: 1 }, expect.stringMatching(/^1-a\nf:2:hit\n3-b\n\[More.*offset 1/)],
      [{ pattern: "hit", context: 1, offset: 1 }, "5-d\nf:6:hit\nf:7:hit"],
      [{ pattern: "hit", offset: 5 }, "[There are only 3 results.]"],
      [{ pattern: "hit", output_mode: "count" }, "f:3"],
      [{ pattern: "x.y(", literal: true }, "dos:1:x.y("],
      [{ pattern: "y\\($" }, "dos:1:x.y("],
      [{ pattern: "b\\nc" }, "f:3:b\nf:4:c"],
      [{ pattern: "(?<=x\\.)y" }, "dos:1:x.y("],
      [{ pattern: "José" }, "latin:1:José"],
      [{ pattern: "middle" }, expect.stringMatching(/^long:1:… z+middlez+ …$/)],
      [{ pattern: "(" }, expect.stringMatching(/^regex parse error[^-]*set literal.$/)],
      [{ pattern: "a", path: "missing" }, expect.stringContaining("no file or folder")],
      [{ pattern: "a", file_glob: "*.a,*.b" }, expect.stringContaining("Nothing was searched: no file fits")],
      [{ pattern: "absent" }, NONE],
      [{ pattern: "^d", "-A": 1, "-n": true }, "4-c\nf:5:d\n6-hit"],
      [{ pattern: "late", path: "log" }, "log:2:late"],
    ],
    {
      files: {
        f: "a\nhit\nb\nc\nd\nhit\nhit\n",
        log: "\0\nlate\n",
        dos: "x.y(\r\n",
        latin: Buffer.from("José\n", "latin1"),
        long: `${"z".repeat(900)}middle${"z".repeat(900)}`,
      },
    },
  ))

test("search_files skips what git ignores and nothing else", () =>
  expectSearches(
    [
      [{ pattern: "needle" }, "a:1:needle\ngen/kept:1:needle"],
      [{ pattern: "kept", target: "files" }, "gen/kept"],
      [{ pattern: "needle", path: "deps/x" }, "deps/x/gen/b:1:needle"],
    ],
    {
      git: true,
      files: { a: "needle\n", "gen/kept": "needle\n" },
      before: (t) =>
        t.write({
          ".gitignore": "gen\ndeps\n",
          ".ignore": "a\n",
          "../.gitignore": "*\n",
          "gen/made": "needle\n",
          "deps/x/gen/b": "needle\n",
        }),
    },
  ))

test("web_extract is offered when asked for, and reads a private address only when allowed", async () => {
  let requests = 0
  const origin = await serve((request, response) => {
    requests++
    if (request.url === "/gone") return response.writeHead(404).end()
    response
      .writeHead(200, { "content-type": "text/html; charset=iso-8859-1" })
      .end(Buffer.from("<h2>Café</h2>", "latin1"))
  })
  const calls = [call("web_extract", { urls: [origin, `${origin}/gone`] })]
  expect((await use(calls)).outputs[0]).toContain("There is no tool")
  expect((await use(calls, {}, ["-t", "+web"])).errors).toEqual([true])
  expect(requests).toBe(0)
  const { outputs } = await use(calls, { config: { web: { allow_private: true } } }, ["-t", "+web"])
  expect(outputs).toEqual([`<${origin}>\n## Café\n\n<${origin}/gone>\n[Not read: The server answered 404.]`])
})

test("the system prompt and the default tools stay small", async () => {
  const t = await setUp([DONE], { git: true })
  await t.chat()
  const [{ body, text }] = t.requests
  expect(JSON.stringify(body.tools).length).toBeLessThan(3000)
  expect(Buffer.byteLength(text)).toBeLessThan(4300)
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
  expect(t.requests[0].tools).toEqual(["read_file", "write_file", "patch", "search_files", "give_up"])
  expect(errors).toEqual([true])
  expect(t.has("ran")).toBe(false)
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
  expect(run.result.denials.map(({ rule }) => rule)).toEqual(["credential_file", "credential_file"])
  expect(outputs[2]).toMatch(/^Nothing was searched/)
  expect((await use(calls, setup, ["--yolo"])).errors).toEqual([false, false, false])
})
