import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { DONE, KEY, STUBBORN, setUp, shell, until } from "../support/harness.ts"

const doing =
  (command) =>
  ({ results }) =>
    results.length ? DONE : shell(command)
const files = {
  "sub/a": "1",
  ".gitignore": "local\nbuild\n",
  local: "mine",
  ".worktreeinclude": "# copied\r\nlocal\r\n../home\r\n",
}

test.each([
  ["cat local", false],
  ["echo edited > local", true],
])("after `%s` the tree is kept: %s", async (command, isKept) => {
  const t = await setUp(doing(command), { files, git: true })
  t.write({ ".git/hooks/post-checkout": `#!/bin/sh\nenv > ${t.root}/hook-saw` })
  const run = await t.chat(["--worktree"])
  expect(run.events[0].cwd).toBe(join(t.home, "hermes-worktrees", run.id))
  expect(fs.statSync(join(t.home, "hermes-worktrees")).mode & 0o777).toBe(0o700)
  expect(t.read("../hook-saw")).not.toContain(KEY)
  expect(run.tools[0].is_error).toBe(false)
  expect("worktree" in run.result).toBe(isKept)
  await t.hermes(["worktree", "prune"])
  expect(t.has(run.events[0].cwd)).toBe(isKept)
  expect(t.git("branch", "--list", "hermes/*") !== "").toBe(isKept)
  expect(t.git("status", "--porcelain")).toBe("")
  expect(t.read("local")).toBe("mine")
})

test.each([
  ["true", false],
  ["mkdir -p build; echo report > build/mine", true],
])("after `%s` and a check that leaves ignored files, the tree is kept: %s", async (command, isKept) => {
  const t = await setUp(doing(command), { files, git: true })
  const { result } = await t.chat(["--worktree", "--verify", "mkdir -p build; echo ran >> build/log"])
  expect(result.exit_code).toBe(0)
  expect("worktree" in result).toBe(isKept)
})

test("the model is asked while the dependencies are copied, and a command waits for them", async () => {
  const t = await setUp(
    ({ results }) => {
      t.write({ "../asked": "" })
      return results.length ? DONE : shell("cat node_modules/dep")
    },
    { files: { ".gitignore": "node_modules\n", "node_modules/dep": "whole" }, git: true },
  )
  t.write({
    "../bin/cp": `#!/bin/sh\nuntil [ -e ${t.root}/asked ]; do sleep 0.05; done\nPATH=\${PATH#*:} exec cp "$@"`,
  })
  const run = await t.chat(["--worktree"], { env: { PATH: `${t.root}/bin:${t.env.PATH}` } })
  expect(run.tools[0].output).toBe("whole")
  expect(run.result.worktree).toBeUndefined()
})

test("dependencies that can't be copied end the run before its first command", async () => {
  const t = await setUp(doing("true"), { files: { ".gitignore": "vendor\n", "vendor/dep": "" }, git: true })
  t.write({ "../bin/cp": "#!/bin/sh\necho No space left on device >&2; exit 1" })
  const { result } = await t.chat(["--worktree"], { env: { PATH: `${t.root}/bin:${t.env.PATH}` } })
  expect(result.failure.reason).toBe("worktree")
  expect(result.error).toContain("No space left on device")
  expect(result.worktree).toBeUndefined()
})

test("several runs start at once from a subfolder of a shallow, detached clone", async () => {
  const t = await setUp(doing("echo 2 > a; touch b"), { files, git: true })
  t.git("commit", "-qm", "second", "--allow-empty")
  t.git("clone", "-q", "--depth=1", `file://${t.cwd}`, "../clone")
  t.git("-C", "../clone", "checkout", "-q", "--detach")
  const runs = await Promise.all(
    [1, 2, 3, 4].map(() => t.chat(["-w"], { cwd: join(t.root, "clone/sub"), env: { GIT_DIR: join(t.cwd, ".git") } })),
  )
  for (const { result } of runs) {
    expect(result.worktree.base).toBe(t.git("rev-parse", "HEAD"))
    expect(t.read(join(result.worktree.path, "sub/a"))).toBe("2\n")
  }
  expect((await t.json(["worktree", "list"])).map(({ state }) => state)).toEqual(Array(4).fill("has work"))
})

test("a resumed run goes back to its worktree, or gets a new one", async () => {
  const t = await setUp([DONE, shell("echo x >> log"), DONE, shell("cat log"), DONE], { git: true })
  const { id } = await t.chat(["-w"])
  await t.chat(["-c"])
  expect((await t.chat(["-r", id])).tools[0].output).toBe("x\n")
  expect(t.has("log")).toBe(false)
})

test("prune spares a running tree, and removes it once its killed run has left it untouched", async () => {
  const t = await setUp([shell(`cd "$PLACE"; ${STUBBORN}`)], { git: true })
  const started = t.startChat(["-w"], { env: { PLACE: t.cwd } })
  await t.stubbornPid()
  expect((await t.hermes(["worktree", "prune"])).stdout).toContain("kept (running)")
  started.child.kill("SIGKILL")
  await until(() => started.child.signalCode)
  expect((await t.hermes(["worktree", "prune"])).stdout).toContain("removed")
  expect(fs.readdirSync(join(t.hermesHome, "headless/worktrees"))).toEqual([])
})
