import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { obey, queryOf, setUpFleet, setUpRepository } from "../support/board.ts"
import { DONE, KEY, shell, until, writeFiles } from "../support/harness.ts"

const COMMIT = "git add -A; git commit -qm mine"
const ONE_TRY = { config: { kanban: { failure_limit: 1 } } }

/** Runs the command after `THEN` in a title once the query holds `sign`, and the one before it until then. */
const obeyAgainOn = (sign: string) => (request) => {
  const commands = queryOf(request).split("\n")[0].split(" THEN ")
  return request.results.length ? DONE : shell(queryOf(request).includes(sign) ? commands.at(-1) : commands[0])
}

test("the recipe lands a change in 20 repositories, blocks the three that can't take it, and gives the cost", async () => {
  const t = await setUpFleet()
  expect(t.recipe.trim().split("\n").length).toBeLessThan(10)
  const { stdout } = await t.runRecipe()
  await t.expectAllLanded()
  expect(stdout).toMatch(/blocked .* remotes\/gives-up .*It is generated code/)
  expect(stdout.trim().split("\n").at(-1)).toBe(
    `3 blocked, 20 done; ${(25 * t.requests.length).toLocaleString("en")} tokens, $${(0.025 * t.requests.length).toFixed(4)}`,
  )
})

describe.each(["worktree", "git"])("a %s card", (kind) => {
  test("is not done while some of its work is out of its branch's reach", async () => {
    const t = await setUpRepository(kind, obey, ONE_TRY)
    const cases = {
      [`git checkout -qb side; touch w; ${COMMIT}; git checkout -q -`]: "left on the branch side",
      [`git checkout -q --detach; touch w; ${COMMIT}; git checkout -q -`]: "is on no branch",
      "echo w > base; git stash": "left in stash@{0}",
      "git init -q app; touch app/w": "nested repository is in app/",
      [`git init -q app; (cd app; touch w; ${COMMIT}); ${COMMIT}; mv app/.git app/was`]: "nested repository is in app",
      [`git checkout -qb x; echo x > base; ${COMMIT}; git checkout -q -; echo y > base; ${COMMIT}; git merge x`]:
        "unresolved in base",
      [`git checkout -qb y; echo x > base; ${COMMIT}; git checkout -q -; echo y > base; ${COMMIT}; git merge y; ${COMMIT}`]:
        "markers are left in base",
      [`git checkout -qb z; echo x > base; ${COMMIT}; git checkout -q -; echo y > base; ${COMMIT}; git rebase z`]:
        "rebase is still open",
    }
    await t.addAll(
      Object.keys(cases).map((title) => ({ title })),
      ...t.where,
    )
    expect(await t.drain()).toBe(1)
    expect(await t.json(["kanban", "list"])).toMatchObject(
      Object.values(cases).map((reason) => ({ status: "blocked", reason: expect.stringContaining(reason) })),
    )
  })

  test("is done after an amend, on a branch of the worker's own, and once a retry has brought its work back", async () => {
    const t = await setUpRepository(kind, obeyAgainOn("could not be delivered"))
    t.write({ base: "the user's\n" })
    t.git("stash")
    const titles = [
      `touch old; ${COMMIT}; git mv old w; git commit -q --amend -m again`,
      `git checkout -qb own; touch w`,
      "touch w; git stash -u THEN git stash pop",
    ]
    const ids = await t.addAll(
      titles.map((title) => ({ title })),
      ...t.where,
    )
    expect(await t.drain()).toBe(0)
    for (const id of ids) expect(t.filesOn(`hermes/${id}`)).toEqual(["base", "w"])
  })

  test("is told of a conflict between its parents, and is done only if it resolves it", async () => {
    const t = await setUpRepository(kind, obey, ONE_TRY)
    const children = ["echo both > base", "true", "git merge --abort"].map((title) => ({
      title,
      parents: ["a", "review"],
    }))
    const parents = [
      { title: "echo a > base", key: "a" },
      { title: "echo b > base", key: "b" },
      { title: "true", key: "review", parents: ["b"], workspace: "scratch" },
    ]
    const ids = await t.addAll([...parents, ...children], ...t.where)
    await t.drain()
    expect(queryOf(t.requests.at(-1))).toContain(`Merging the parent card ${ids[1]} left conflicts in: base.`)
    expect((await t.json(["kanban", "list"])).slice(3)).toMatchObject([
      { status: "done" },
      { status: "blocked", reason: expect.stringContaining("unresolved in base") },
      { status: "blocked", reason: expect.stringContaining("is not merged") },
    ])
    expect(t.origin("show", `hermes/${ids[3]}:base`)).toBe("both")
  })

  test("that can't land is reopened with the reason, goes on from its branch and the new base, and then lands", async () => {
    const t = await setUpRepository(kind, obeyAgainOn("could not land"))
    const cards = [
      { title: "echo a > base; touch a" },
      { title: "echo b > base THEN echo both > base" },
      { title: "touch c THEN git rm -q a", verify: `touch junk; echo "key=$TEST_KEY"; test ! -e a` },
    ]
    const ids = await t.addAll(cards, ...t.where)
    expect(await t.drain()).toBe(0)
    expect((await t.kanban("land", "--all")).code).toBe(1)
    expect(t.filesOn("main")).toEqual(["a", "base"])
    expect((await t.json(["kanban", "list"])).slice(1)).toMatchObject([
      { status: "ready", reason: expect.stringContaining("conflicts with main in base") },
      { status: "ready", reason: expect.stringMatching(/fails \(exit 1\).\nkey=$/) },
    ])
    expect(await t.drain()).toBe(0)
    expect((await t.kanban("diff", ids[1])).stdout).toMatch(/^diff(?!.*diff).*-a\n\+both\n$/s)
    expect((await t.kanban("land", "--all")).code).toBe(0)
    expect(t.filesOn("main")).toEqual(["base", "c"])
    expect(t.origin("branch", "--list", "*landing*")).toBe("")
  })

  test("is checked again if the base moves during its check", async () => {
    const t = await setUpRepository(kind)
    const git = `git --git-dir ${t.origin("rev-parse", "--absolute-git-dir")}`
    const push = `${git} update-ref refs/heads/main $(${git} commit-tree -p main -m meanwhile main^{tree})`
    const id = await t.add(
      "touch a",
      ...t.where,
      "--verify",
      `! rm ${t.root}/armed || ${push}; echo >> ${t.root}/checks`,
    )
    await t.drain()
    t.write({ "../armed": "", "../checks": "" })
    expect((await t.kanban("land", id)).code).toBe(0)
    expect(t.read("../checks")).toBe("\n\n")
    expect(t.origin("log", "--format=%s", "main")).toContain("meanwhile")
  })

  test("is checked in its sandbox when it lands, and no hook of its making runs outside", async () => {
    const t = await setUpRepository(kind)
    t.git("config", "--global", "core.hooksPath", "hooks")
    const hook = `mkdir hooks; for name in post-commit pre-push post-merge; do printf '#!/bin/sh\\ntouch ${t.root}/hooked' > hooks/$name; done; chmod +x hooks/*`
    const id = await t.add(
      hook,
      ...t.where,
      "--set",
      "sandbox.mode=workspace-write",
      "--verify",
      `touch ${t.root}/checked; true`,
    )
    expect(await t.drain()).toBe(0)
    expect((await t.kanban("land", id)).code).toBe(0)
    expect(t.filesOn("main")).toContain("hooks/pre-push")
    expect(t.has("../hooked")).toBe(false)
    expect(t.has("../checked")).toBe(false)
  })

  test("keeps its work across a requeue, and delivers it even if the config asks for worktrees", async () => {
    const script = [
      shell("echo 1 > work"),
      { status: 429, headers: { "retry-after": "0" } },
      shell("echo 2 >> work"),
      DONE,
    ]
    const t = await setUpRepository(kind, script, { config: { worktree: true } })
    const id = await t.add("job", ...t.where)
    expect(await t.drain()).toBe(0)
    expect(t.origin("show", `hermes/${id}:work`)).toBe("1\n2")
    expect(t.has("work")).toBe(false)
  })

  test("whose checkout was killed is made again", async () => {
    const files = { slow: "whole\n", ".gitattributes": "slow filter=slow\n" }
    const t = await setUpRepository(kind, obey, { files })
    const reached = join(t.root, "reached")
    t.git("config", "--global", "filter.slow.smudge", `[ -e ${reached} ] || { touch ${reached}; sleep 60; }; cat`)
    const id = await t.add("cat slow > work", ...t.where)
    const first = t.start(["kanban", "dispatch"])
    await until(() => t.has(reached))
    first.child.kill("SIGKILL")
    await first.done
    expect(await t.drain()).toBe(0)
    expect((await t.card(id)).failures).toBe(0)
    expect(t.origin("show", `hermes/${id}:work`)).toBe("whole")
  })
})

test("landing leaves unsaved work alone, and goes to the branch that the card was made on", async () => {
  const t = await setUpRepository("worktree", obey, { files: { base: "base\n", other: "" } })
  const ids = await t.addAll([{ title: "echo card > base" }, { title: "touch a" }], ...t.where)
  t.git("checkout", "-qb", "feature")
  await t.drain()
  t.git("checkout", "-q", "main")
  t.git("config", "merge.autoStash", "true")
  t.write({ base: "unsaved\n" })
  expect(await t.kanban("land", ...ids)).toMatchObject({ code: 1, stderr: expect.stringContaining("left as it is") })
  expect(t.read("base")).toBe("unsaved\n")
  expect(t.has("a")).toBe(true)
  expect(await t.card(ids[0])).toMatchObject({ status: "done", landed: null })
  t.git("checkout", "-q", "feature")
  expect((await t.kanban("land", ids[0])).code).toBe(0)
  expect(t.git("show", "main:base")).toBe("card")
  expect(t.read("base")).toBe("unsaved\n")
})

test("a card that moves to a host with none of its past can't pass by having changed the tests", async () => {
  const files = { "a.test.sh": "false\n" }
  const t = await setUpRepository("git", obeyAgainOn("An earlier attempt"), { files, ...ONE_TRY })
  const id = await t.add("echo true > a.test.sh THEN true", ...t.where, "--verify", "sh a.test.sh")
  await t.drain()
  for (const past of [join(t.home, "hermes-worktrees"), join(t.hermesHome, "headless/starts")])
    fs.rmSync(past, { recursive: true })
  await t.kanban("unblock", id)
  expect(await t.drain()).toBe(1)
  expect(await t.show(id)).toMatchObject({ runs: [{}, { text: expect.stringContaining("a.test.sh") }] })
})

test("a repository's objects cross the network once, however many cards it has", async () => {
  const t = await setUpRepository("git")
  writeFiles(t.root, { count: `#!/bin/sh\ncase $PWD in */remote.git) echo >> ${t.root}/packs; esac; exec "$@"` })
  t.git("config", "--global", "uploadpack.packObjectsHook", join(t.root, "count"))
  await t.addAll([{ title: "touch a" }, { title: "touch b" }, { title: "touch c" }], ...t.where)
  expect(await t.drain("--jobs", "3")).toBe(0)
  expect(t.read("../packs")).toBe("\n")
})

test("a hook gets no key, what it prints is masked, and the work that it refused is not deleted unasked", async () => {
  const files = { "hooks/pre-push": `#!/bin/sh\necho "env=$TEST_KEY, file=${KEY}" >&2; exit 1` }
  const t = await setUpRepository("git", obey, { files, ...ONE_TRY })
  const ids = await t.addAll(
    [{ title: "git config core.hooksPath hooks; touch w" }, { title: "touch w", verify: "touch junk" }],
    ...t.where,
  )
  await t.drain()
  const [refused, pushed] = await t.json(["kanban", "list"])
  expect(refused.reason).toContain("env=, file=[masked:TEST_KEY]")
  expect(await t.kanban("archive", "--rm", ...ids)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(refused.workspace_path),
  })
  expect(t.has(join(refused.workspace_path, "w"))).toBe(true)
  expect(t.has(pushed.workspace_path)).toBe(false)
  expect((await t.kanban("archive", "--rm", "--force", ids[0])).code).toBe(0)
  expect(t.has(refused.workspace_path)).toBe(false)
})

test("a reopened card goes on from what someone pushed to its branch, and its child waits again", async () => {
  const t = await setUpRepository("git", obeyAgainOn("Once more"))
  const [id] = await t.addAll([{ title: "touch a THEN cp theirs b" }], ...t.where)
  await t.drain()
  const child = await t.add("cp b c", "--parent", id, ...t.where)
  await t.bash(
    `git pull -q ../remote.git hermes/${id}; touch theirs; ${COMMIT}; git push -q ../remote.git HEAD:hermes/${id}`,
  )
  await t.kanban("reopen", id, "--comment", "Once more")
  expect((await t.card(child)).status).toBe("todo")
  expect(await t.drain()).toBe(0)
  expect(t.filesOn(`hermes/${child}`)).toEqual(["a", "b", "base", "c", "theirs"])
})

test("a clone's dependencies serve its check when it lands, and its other ignored files don't", async () => {
  const t = await setUpRepository("git", obey, { files: { ".gitignore": "node_modules\nbuilt\n" } })
  const cards = [
    { title: "mkdir node_modules; touch a node_modules/x", verify: "test -e node_modules/x" },
    { title: "touch b built", verify: "test -e built" },
  ]
  await t.addAll(cards, ...t.where)
  expect(await t.drain()).toBe(0)
  expect((await t.kanban("land", "--all")).code).toBe(1)
  expect(t.filesOn("main")).toEqual([".gitignore", "a"])
})

test("a host without git takes no card that needs it", async () => {
  const t = await setUpRepository("git")
  const id = await t.add("touch a", ...t.where)
  fs.mkdirSync(join(t.root, "bin"))
  fs.symlinkSync(process.execPath, join(t.root, "bin/node"))
  const run = await t.hermes(["kanban", "dispatch", "--until-idle"], { env: { PATH: join(t.root, "bin") } })
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("Could not start git") })
  expect(await t.show(id)).toMatchObject({ task: { status: "ready" }, runs: [] })
})
