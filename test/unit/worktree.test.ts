import * as fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { worktreeEnvironment } from "../../src/workspace/worktrees/environment.ts"
import { holdsWork } from "../../src/workspace/worktrees/inspect.ts"
import { beginWorktree, openWorktree, temporaryWorktree } from "../../src/workspace/worktrees/open.ts"
import { removeWorktree } from "../../src/workspace/worktrees/remove.ts"
import { makePlace } from "../support/place.ts"
import { runAs } from "../support/run-as.ts"

const FILES = { a: "1", ".gitignore": "node_modules\n.venv\n*.local\nbuild\n", "node_modules/dep/index.js": "dep" }
const ADD_SUBMODULES = `add() { git -c protocol.file.allow=always submodule -q add "$@"; }
  for name in inner lib; do git init -q ../$name; echo $name > ../$name/file; git -C ../$name add -A; git -C ../$name commit -qm first; done
  (cd ../lib; add ../inner inner; git commit -qm inner); add ../lib vendor/lib; git commit -qm lib
  git -c protocol.file.allow=always submodule -q update --init --recursive; rm -rf ../lib ../inner`

const checkout = async (files: Record<string, string> = {}, prepare = "true") => {
  const t = makePlace()
  onTestFinished(t.remove)
  t.write({ ...FILES, ...files })
  t.commitAll()
  const sh = async (script: string, cwd = t.cwd) => {
    const { code, stdout, stderr } = await t.bash(`set -e; ${script}`, { cwd })
    expect(code, stderr).toBe(0)
    return stdout
  }
  await sh(prepare)
  const home = { root: t.hermesHome, path: t.hermesHome }
  const request = { home, root: join(t.root, "trees"), id: "one", owner: "", folder: t.cwd, env: t.env }
  return { ...t, home, request, sh, open: (changes = {}) => runAs(t, openWorktree({ ...request, ...changes })) }
}

test.each([
  ["cat node_modules/dep/index.js; mkdir node_modules/.cache __pycache__; touch __pycache__/a.pyc", false],
  ["echo 2 > a", true],
  ["touch build", true],
  ["echo patched >> node_modules/dep/index.js", true],
  ["git commit -qm x --allow-empty && git reset -q --hard HEAD~", true],
  ["git checkout -q --detach && git commit -qm x --allow-empty", true],
  ["git update-index --assume-unchanged a; echo 2 > a", true],
  ["git update-index --skip-worktree a; echo 2 > a", true],
  ["echo 2 > a; git stash -q", true],
])("after `%s` the tree holds work: %s", async (command, expected) => {
  const t = await checkout()
  const tree = await t.open()
  await t.sh(command, tree.path)
  expect(await runAs(t, holdsWork(tree, t.env))).toBe(expected)
  expect(t.read("node_modules/dep/index.js")).toBe("dep")
})

test("submodules come from the checkout, and work in them counts", async () => {
  const t = await checkout({}, ADD_SUBMODULES)
  const after = async (id: string, command: string) => {
    const tree = await t.open({ id })
    await t.sh(command, tree.path)
    return { tree, hasWork: await runAs(t, holdsWork(tree, t.env)) }
  }
  const looked = await after("looked", `grep inner vendor/lib/inner/file; test -z "$(git status --porcelain)"`)
  expect(looked.hasWork).toBe(false)
  await runAs(t, removeWorktree(t.home, looked.tree, t.env))
  expect(t.has(looked.tree.path)).toBe(false)
  expect((await after("edited", "echo 2 > vendor/lib/inner/file")).hasWork).toBe(true)
  expect((await after("branched", "git -C vendor/lib branch idea")).hasWork).toBe(true)
  t.git("submodule", "deinit", "-q", "-f", "--all")
  expect((await after("unopened", "echo 2 > vendor/lib/new")).hasWork).toBe(true)
})

test("no link, launcher or variable leads back to the checkout", async () => {
  const t = await checkout(
    { "packages/own/index.js": "own", "../sibling/index.js": "sibling", ".venv/pyvenv.cfg": "" },
    `ln -s "$PWD/packages/own" node_modules/absolute; ln -s ../packages/own node_modules/relative
     ln -s ../../sibling node_modules/outside; ln -s "$PWD/../sibling" packages/own/node_modules
     mkdir .venv/bin; echo "#!$PWD/.venv/bin/python $PWD-other" > .venv/bin/tool; chmod 555 .venv/bin/tool`,
  )
  const tree = await t.open()
  const leadsTo = (name: string) => fs.realpathSync(join(tree.path, name))
  expect(leadsTo("node_modules/absolute")).toBe(join(tree.path, "packages/own"))
  expect(leadsTo("node_modules/relative")).toBe(join(tree.path, "packages/own"))
  expect(leadsTo("node_modules/outside")).toBe(join(t.root, "sibling"))
  expect(leadsTo("packages/own/node_modules")).toBe(join(tree.path, "packages/own/node_modules"))
  expect(t.read(leadsTo(".venv/bin/tool"))).toBe(`#!${tree.path}/.venv/bin/python ${t.cwd}-other\n`)
  expect(fs.statSync(leadsTo(".venv/bin/tool")).mode & 0o777).toBe(0o555)
  const PATH = `${t.cwd}/.venv/bin:${t.env.PATH}`
  const env = await runAs(t, worktreeEnvironment(tree, { ...t.env, PATH, OUTPUT: t.cwd }))
  expect(env.PATH).toBe(`${tree.path}/.venv/bin:${t.env.PATH}`)
  expect(env.OUTPUT).toBe(t.cwd)
})

test("a check that is seen to import the checkout is refused", async () => {
  const t = await checkout({
    "src/pkg.py": "",
    Makefile: "PYTHON = $(HOME)/venv/bin/python\ntest:\n\tPYTHONPATH=tests $(PYTHON) -m pytest\n",
    "ci/all": "make test",
    "check.sh": "# PYTHONPATH=tests would not do\n~/venv/bin/pytest\n",
  })
  for (const venv of ["venv", "my env", ".cache/pypoetry/virtualenvs/pkg-py3.12"])
    t.write({ [join("../user", venv, "lib/python3.12/site-packages/pkg.pth")]: `${t.cwd}/src\n` })
  const [tree, env] = [await t.open(), { ...t.env, HOME: join(t.root, "user") }]
  const enter = (check: string) => runAs(t, worktreeEnvironment(tree, env, { commands: [check], folder: t.cwd }))
  for (const check of [
    "~/venv/bin/python -Im pytest",
    '"$HOME/my env/bin/python" -X dev -E t.py',
    "./ci/all",
    "PYTHONPATH=. poetry run pytest",
    "make test",
  ])
    await expect(enter(check), check).rejects.toThrow("where the checkout is installed as editable")
  for (const check of [
    "sh check.sh",
    "PYTHONPATH=src:. ~/venv/bin/pytest",
    "PYTHONPATH=.:$PYTHONPATH poetry run pytest",
  ])
    await expect(enter(check), check).resolves.toHaveProperty("PYTHONPATH")
})

test(".worktreeinclude takes .gitignore patterns, however it was saved", async () => {
  const names = ["one.local", "deep/two.local", "not.local", "build/x", "deep/kept"]
  const t = await checkout({
    ...Object.fromEntries(names.map((name) => [name, name])),
    ".worktreeinclude": "\ufeff*.local\r\n!not.local\r\n# build\r\n\r\n./notes\r\n../home\r\n",
  })
  t.write({ notes: "not ignored" })
  const tree = await t.open()
  expect(tree.included).toEqual(["deep/two.local", "node_modules", "notes", "one.local"])
  expect(t.read(join(tree.path, "deep/two.local"))).toBe("deep/two.local")
  expect(await runAs(t, holdsWork(tree, t.env))).toBe(false)
})

const PACKAGES = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`node_modules/p${at}/index.js`, `${at}`]))

test("a copy that was cut off is no work, and is made again", async () => {
  const t = await checkout({ ...PACKAGES, ".worktreeinclude": "one.local", "one.local": "1" })
  const begun = await runAs(t, beginWorktree(t.request))
  expect(begun.pending).toEqual(["node_modules"])
  await t.sh("mkdir -p node_modules/p7; touch node_modules/p7/index.js", begun.path)
  expect(await runAs(t, holdsWork(begun, t.env))).toBe(false)
  await t.sh("echo edited meanwhile > one.local", begun.path)
  const tree = await t.open()
  await t.sh(`diff -r node_modules ${tree.path}/node_modules`)
  expect(await runAs(t, holdsWork(tree, t.env))).toBe(true)
})

test.each([
  ["rules import from them", "echo @node_modules/dep/AGENTS.md > AGENTS.md; git add -A; git commit -qm rules"],
  ["a tracked link leads into them", "ln -s node_modules/dep skills; git add -A; git commit -qm link"],
  ["the commit doesn't ignore them", "git rm -q --cached .gitignore; git commit -qm unignored"],
])("dependencies are there from the start if %s", async (_, prepare) => {
  const t = await checkout({}, prepare)
  const { path } = await runAs(t, beginWorktree(t.request))
  expect(t.read(join(path, "node_modules/dep/index.js"))).toBe("dep")
})

test("a locked tree keeps its dependencies, and a removed one can keep its branch", async () => {
  const t = await checkout(PACKAGES)
  const tree = await t.open()
  t.git("worktree", "lock", tree.path)
  await expect(runAs(t, removeWorktree(t.home, tree, t.env))).rejects.toThrow("locked")
  expect(await runAs(t, holdsWork(tree, t.env))).toBe(false)
  t.git("worktree", "unlock", tree.path)
  await runAs(t, removeWorktree(t.home, tree, t.env, { keepsBranch: true }))
  expect(t.has(tree.path)).toBe(false)
  expect(t.git("rev-parse", tree.branch)).toBe(tree.base)
  expect(t.read("node_modules/p7/index.js")).toBe("7")
})

test("a failing post-checkout hook leaves no tree and no branch", async () => {
  const t = await checkout()
  t.write({ ".git/hooks/post-checkout": "#!/bin/sh\necho no such tool >&2; exit 1" })
  await expect(t.open()).rejects.toThrow("the post-checkout hook failed (no such tool)")
  expect(fs.readdirSync(t.request.root)).toEqual([])
  expect(t.git("worktree", "list").split("\n")).toHaveLength(1)
  expect(t.git("branch", "--list", "hermes/*")).toBe("")
})

test("a repository that another user owns is reported as that", async () => {
  const t = await checkout()
  const env = { ...t.env, GIT_CONFIG_NOSYSTEM: "1", GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" }
  await expect(t.open({ env })).rejects.toThrow(`--add safe.directory ${t.cwd}`)
})

test("a tree is found where it was kept, and made again from its branch if it has gone", async () => {
  const t = await checkout()
  const old = await t.open({ root: join(t.hermesHome, "headless/worktrees") })
  await t.sh("echo 2 > a; git commit -qam second", old.path)
  expect((await t.open()).path).toBe(old.path)
  fs.rmSync(old.path, { recursive: true })
  const tree = await t.open()
  expect(t.read(join(t.request.root, "one/a"))).toBe("2\n")
  expect(tree.base).toBe(old.base)
})

test("a temporary tree of a given commit goes with its scope", async () => {
  const t = await checkout({}, "echo 2 > a; git commit -qam second")
  const tree = await runAs(t, temporaryWorktree({ ...t.request, start: "HEAD~" }))
  expect(tree.base).toBe(t.git("rev-parse", "HEAD~"))
  expect(t.has(tree.path)).toBe(false)
})
