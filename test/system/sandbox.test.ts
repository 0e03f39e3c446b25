import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { call, DONE, setUp, shell, until, writeFiles } from "../support/harness.ts"

const all = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) })

const WRITE = ["--sandbox", "workspace-write", "--yolo"]
const READ_ONLY = ["--sandbox", "read-only"]
const errorsOf = (run) => run.tools.map(({ is_error }) => is_error)
const outputsOf = (run) => run.tools.map(({ output }) => output)
/** Each run makes these calls, one after the other. */
const running =
  (...commands) =>
  ({ results }) =>
    results.length ? DONE : all(...commands.map((each) => (typeof each === "string" ? shell(each) : each)))
const has = (program: string) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0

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
    env: { HOME: home, HERMES_HOME: t.hermesHome, CI_TOKEN: "b7e41c09d25f8a63" },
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
  expect(run.ending).toBe("0")
  expect(t.read("sub/a")).toBe("two\n")
  expect(fs.existsSync(join(home, "escaped"))).toBe(false)
})

test("read-only writes nothing, and the network is there only when asked for", async () => {
  const t = await setUp(({ results }) =>
    results.length ? DONE : all(shell("touch a"), shell(`: > /dev/tcp/127.0.0.1/${t.provider.port}`)),
  )
  expect(errorsOf(await t.chat(READ_ONLY))).toEqual([true, true])
  expect(errorsOf(await t.chat([...READ_ONLY, "--sandbox-network"]))).toEqual([true, false])
  expect(t.has("a")).toBe(false)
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
  expect(run.tools.slice(0, 4).map(({ is_error }) => is_error)).toEqual([false, true, args.length === 0, true])
  expect(t.read(".git/config")).not.toContain("fsmonitor")
  expect(t.git("-C", run.events[0].cwd, "show", "HEAD:a")).toBe("2")
})

test("in a worktree, only the tree's branch and new ones reach the repository", async () => {
  const script = running(
    "git commit -q --allow-empty -m ours && git branch scratch && git branch kept",
    "git branch -D scratch",
    "for ref in heads/main heads/packed heads/hermes/other tags/main; do git update-ref refs/$ref HEAD; done",
    "git checkout -q loose && git commit -q --allow-empty -m detached",
    "echo 2 > a && git stash -q",
  )
  const t = await setUp(script, { git: true, files: { a: "1" } })
  t.git("branch", "packed")
  t.git("pack-refs", "--all")
  for (const name of ["loose", "hermes/other"]) t.git("branch", name)
  const run = await t.chat([...WRITE, "--worktree"])
  const { branch, path } = run.result.worktree
  expect(errorsOf(run)).not.toContain(true)
  expect(run.tools[1].output).toMatch(/^Deleted branch scratch \(was \w+\)\.\n$/)
  expect(run.tools[2].output).toContain("refs/heads/main is not this worktree's to change")
  expect(t.git("for-each-ref", "--format=%(refname:short) %(subject)", "refs/heads", "refs/tags").split("\n")).toEqual([
    `${branch} ours`,
    "hermes/other first",
    "kept ours",
    "loose first",
    "main first",
    "packed first",
  ])
  expect(t.git("-C", path, "log", "-1", "--format=%s %D")).toBe("detached HEAD")
  expect(t.git("show", "stash:a")).toBe("2")
  expect(() => t.git("worktree", "remove", path)).not.toThrow()
})

test("commits from outside the sandbox are built on, and its git gc spares them", async () => {
  const t = await setUp(
    ({ results }) => {
      if (results.length === 0) return shell("pwd")
      if (results.length > 1) return DONE
      t.git("commit", "--allow-empty", "-m", "on main")
      t.git("-C", results[0].trim(), "commit", "--allow-empty", "-m", "outside")
      return shell("git commit -q --allow-empty -m inside && git gc -q --prune=now")
    },
    { git: true },
  )
  const { result } = await t.chat([...WRITE, "--worktree"])
  expect(t.git("log", "--format=%s", result.worktree.branch)).toBe("inside\noutside\nfirst")
  expect(t.git("log", "--format=%s", "main")).toBe("on main\nfirst")
})

test.each([[[]], [["--worktree"]]])("Git LFS, submodules and GIT_CONFIG_COUNT work %j", async (args) => {
  const script = running(
    "git lfs track '*.bin' && echo big > a.bin && git add . && git commit -qm big",
    "git -C lib commit -q --allow-empty -m inner",
    "git -C lib config core.fsmonitor x",
  )
  const t = await setUp(script, { git: true })
  await t.bash(`git lfs install --skip-repo && git clone -q . ../lib &&
    git -c protocol.file.allow=always submodule -q add ${t.root}/lib lib && git commit -qm lib`)
  const env = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "user.name", GIT_CONFIG_VALUE_0: "From Env" }
  const run = await t.chat([...WRITE, ...args], { env })
  const inTree = (...words) => t.git("-C", run.events[0].cwd, ...words)
  expect(errorsOf(run)).toEqual([false, false, true])
  expect(inTree("log", "-1", "--format=%an")).toBe("From Env")
  expect(inTree("lfs", "fsck")).toContain("OK")
})

test("calls share a loopback and process ids, and a time-out ends only its own call's tree", async () => {
  const serve = `exec node -e 'require("net").createServer((s) => s.end("pong")).listen(4317, () => fs.writeFileSync("pid", "" + process.pid))'`
  const script = running(
    shell(serve, { background: true }),
    "until [ -s pid ]; do sleep 0.05; done",
    shell("env -i sleep 60 & echo $! > grouped; setsid sleep 60 & echo $! > daemon; wait", { timeout: 2 }),
    "for pid in $(cat grouped daemon); do grep -s '^State:.[^Z]' /proc/$pid/status; done; cat < /dev/tcp/127.0.0.1/4317",
    "kill $(cat pid)",
  )
  const run = await (await setUp(script)).chat(WRITE)
  expect(errorsOf(run)).toEqual([false, false, true, false, false])
  expect(run.tools[3].output).toBe("pong")
})

test("a command that kills its parent, or the sandbox's shell, spoils no later one", async () => {
  const script = running("echo kept > /tmp/t; kill -KILL $PPID", "kill -KILL 2; sleep 60", "cat /tmp/t")
  expect((await (await setUp(script)).chat(WRITE)).tools[2].output).toBe("kept\n")
})

test.each(["SIGTERM", "SIGKILL"])("nothing in the sandbox outlives a %s", async (signal) => {
  const hold = `env -i setsid flock lock sh -c 'trap "" TERM; touch held; sleep 600' & trap 'touch asked' TERM; touch ready; wait`
  const t = await setUp([shell(hold)])
  const started = t.startChat(WRITE)
  await until(() => t.has("held") && t.has("ready"))
  started.child.kill(signal)
  await started.done
  expect((await t.bash("flock -w 60 lock true")).code).toBe(0)
  expect(t.has("asked")).toBe(signal === "SIGTERM")
})

test("caches show the user's, never change them, and are kept for the repository unless it is read-only", async () => {
  const home = visibleFolder()
  writeFiles(home, { ".cache/tool/entry": "user's\n", ".cargo/credentials.toml": "private" })
  const script = running(
    "cat ~/.cache/tool/entry; echo ours >> ~/.cache/tool/entry",
    "cat ~/.cargo/credentials.toml /run/hermes/user/*/credentials.toml 2>/dev/null; touch $npm_config_cache/new",
  )
  const t = await setUp(script, { git: true })
  const chat = async (...args) => outputsOf(await t.chat(args, { env: { HOME: home, HERMES_HOME: t.hermesHome } }))
  expect(await chat(...READ_ONLY)).toEqual(["user's\n", "[no output]"])
  expect(await chat(...WRITE)).toContain("user's\n")
  expect(await chat(...WRITE, "--worktree")).toContain("user's\nours\n")
  expect(await chat(...READ_ONLY)).toContain("user's\n")
  expect(fs.readFileSync(join(home, ".cache/tool/entry"), "utf8")).toBe("user's\n")
  expect(fs.existsSync(join(home, ".npm"))).toBe(false)
})

test("a cache folder that holds credentials doesn't give them away", async () => {
  const home = visibleFolder()
  writeFiles(home, { ".aws/credentials": "private" })
  const t = await setUp(running("cat {~,$XDG_CACHE_HOME,/run/hermes/user/xdg}/.aws/credentials 2>/dev/null | wc -c"))
  const run = await t.chat(READ_ONLY, { env: { HOME: home, XDG_CACHE_HOME: home, HERMES_HOME: t.hermesHome } })
  expect(outputsOf(run)).toEqual(["0\n"])
})

test.runIf(has("go"))("a module that Go has downloaded is usable with no network", async () => {
  const home = visibleFolder()
  onTestFinished(() => void spawnSync("chmod", ["-R", "u+w", home]))
  const files = { "go.mod": "module m\n\ngo 1.21\n\nrequire example.com/dep v1.0.0\n" }
  const t = await setUp(running("cd $(go list -f {{.Dir}} example.com/dep) && test ! -L $PWD && ls"), { files })
  writeFiles(t.root, { "dep/go.mod": "module example.com/dep\n", "dep/dep.go": "package dep\n" })
  const prepared = await t.bash(
    `at=${t.root}/proxy/example.com/dep/@v; mkdir -p $at; cp ../dep/go.mod $at/v1.0.0.mod; echo '{"Version":"v1.0.0"}' > $at/v1.0.0.info
    git init -q ../dep; git -C ../dep add .; git -C ../dep archive --prefix=example.com/dep@v1.0.0/ -o $at/v1.0.0.zip $(git -C ../dep write-tree)
    HOME=${home} GOSUMDB=off GOPROXY=file://${t.root}/proxy go mod download example.com/dep`,
  )
  expect(prepared.stderr).toBe("")
  const run = await t.chat(READ_ONLY, { env: { HOME: home, HERMES_HOME: t.hermesHome } })
  expect(outputsOf(run)).toEqual(["dep.go\ngo.mod\n"])
})

test("--add-dir opens a folder that is there, and the model is told", async () => {
  const folder = visibleFolder()
  const t = await setUp(running(`touch ${folder}/made`))
  expect(errorsOf(await t.chat([...WRITE, "--add-dir", folder]))).toEqual([false])
  expect(t.requests[0].text).toContain(`the working folder, ${folder}, /tmp`)
  const refused = await t.chat([...WRITE, "--add-dir", "missing"])
  expect(refused.ending).toBe("1 InitFailed sandbox")
  expect(refused.result.error).toContain(`no folder ${t.cwd}/missing`)
})

test("a hook's script can't be rewritten, replaced or moved away with its folder", async () => {
  const script = running(
    "echo 'exit 0' > ci/hooks/guard",
    "touch other && mv -f other ci/hooks/guard",
    "mv ci/hooks ci/old",
    "mv ci old",
    "ln ci/hooks/guard alias",
    "ln -sfn /bin/true bin/guard",
    "touch ci/hooks/beside",
  )
  const files = { "ci/hooks/guard": "#!/bin/sh\n", "bin/other": "" }
  const t = await setUp(script, { files, config: { hooks: { pre_tool_call: [{ command: "bin/guard" }] } } })
  fs.symlinkSync("../ci/hooks/guard", join(t.cwd, "bin/guard"))
  expect(errorsOf(await t.chat([...WRITE, "--accept-hooks"]))).toEqual([true, true, true, true, true, true, false])
  expect(t.read("bin/guard")).toBe("#!/bin/sh\n")
})

test("files that are replaced from outside during the run stay hidden and closed", async () => {
  const home = visibleFolder()
  writeFiles(home, { ".netrc": "private", next: "private" })
  const t = await setUp(
    ({ results }) => {
      if (results.length > 0) return DONE
      fs.renameSync(join(home, "next"), join(home, ".netrc"))
      t.git("config", "user.name", "Changed")
      return shell("cat ~/.netrc; git config core.fsmonitor x 2>/dev/null || echo closed")
    },
    { git: true },
  )
  expect(outputsOf(await t.chat(WRITE, { env: { HOME: home, HERMES_HOME: t.hermesHome } }))).toEqual(["closed\n"])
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
