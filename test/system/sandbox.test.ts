import * as fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { call, DONE, setUp, shell, writeFiles } from "../support/harness.ts"

const all = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) })

/** Outside /tmp, which the sandbox replaces anyway. */
const visibleFolder = () => {
  const folder = fs.mkdtempSync("/var/tmp/hermes-test-")
  onTestFinished(() => fs.rmSync(folder, { recursive: true }))
  return folder
}

test("workspace-write confines commands, file tools and --verify alike, even under --yolo", async () => {
  const home = visibleFolder()
  writeFiles(home, { ".ssh/id": "private", ".netrc": "private", notes: "public" })
  const steps = [
    call("write_file", { path: "sub/a", content: "one\n" }),
    call("patch", { path: "sub/a", old_string: "one", new_string: "two" }),
    call("search_files", { pattern: "two" }),
    shell("echo kept > /tmp/t"),
    call("read_file", { path: "/tmp/t" }),
    call("read_file", { path: "~/notes" }),
    shell("cat ~/.ssh/id ~/.netrc /proc/*/environ 2>/dev/null | grep -ac -e private -e CI_TOKEN"),
    shell("touch ~/escaped"),
    call("write_file", { path: "link/escaped", content: "" }),
    call("read_file", { path: "link/.ssh/id" }),
  ]
  const t = await setUp([all(...steps), DONE])
  fs.symlinkSync(home, join(t.cwd, "link"))
  const run = await t.chat(["--sandbox", "workspace-write", "--yolo", "--verify", "! touch ~/escaped"], {
    env: { HOME: home, HERMES_HOME: t.hermesHome, CI_TOKEN: "x" },
  })
  const refused = [/Read-only/, /Read-only/, /no file/].map((pattern) => expect.stringMatching(pattern))
  expect(t.requests[1].results.slice(2)).toEqual([
    "sub/a:1:two",
    "[no output]",
    "1|kept\n",
    "1|public\n",
    "0\n[exit 1]",
    ...refused,
  ])
  expect([run.ending, t.read("sub/a"), fs.existsSync(join(home, "escaped"))]).toEqual(["0", "two\n", false])
})

test("read-only writes nothing, and the network is there only when asked for", async () => {
  const t = await setUp(({ results }) =>
    results.length
      ? DONE
      : all(call("write_file", { path: "a", content: "" }), shell(`: > /dev/tcp/127.0.0.1/${t.provider.port}`)),
  )
  const errorsWith = async (...args) =>
    (await t.chat(["--sandbox", "read-only", ...args])).tools.map(({ is_error }) => is_error)
  expect([await errorsWith(), await errorsWith("--sandbox-network"), t.has("a")]).toEqual([
    [true, true],
    [true, false],
    false,
  ])
})

test.each([[[]], [["--worktree"]]])("a commit works, but git's hooks and config stay as they are %j", async (args) => {
  const steps = [
    "echo 2 > a && git -c user.name=n -c user.email=e@x commit -qam change",
    'touch "$(git rev-parse --git-common-dir)/hooks/post-commit"',
    "git config core.fsmonitor x",
    "mv .git moved",
  ]
  const t = await setUp(
    [all(...steps.map((step) => shell(step)), shell('echo /x > "$(git rev-parse --git-dir)/commondir"')), DONE],
    { git: true, files: { a: "1" } },
  )
  const run = await t.chat(["--sandbox", "workspace-write", ...args])
  expect(run.tools.slice(0, 4).map(({ is_error }) => is_error)).toEqual([false, true, true, true])
  expect(t.git("-C", run.events[0].cwd, "show", "HEAD:a")).toBe("2")
})

test("a background child lives between calls, and ends with the run", async () => {
  const t = await setUp([
    shell("(while echo x >> beats; do sleep 0.02; done) &"),
    shell("a=$(wc -l < beats); sleep 0.5; test $(wc -l < beats) -gt $a"),
    DONE,
  ])
  const run = await t.chat(["--sandbox", "workspace-write"])
  const beats = t.read("beats")
  await t.bash("sleep 0.3")
  expect([run.tools[1].is_error, t.read("beats")]).toEqual([false, beats])
})

test("a bwrap that doesn't confine stops the run, and doctor says what to do", async () => {
  const t = await setUp([DONE], { files: { "../bin/bwrap": "#!/bin/sh\nexit 0\n" } })
  const env = { PATH: `${t.root}/bin:${process.env.PATH}` }
  expect((await t.chat(["--sandbox", "read-only"], { env })).ending).toBe("1 InitFailed sandbox")
  expect(await t.hermes(["doctor"], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/warn +sandbox .*Install bubblewrap/),
  })
})
