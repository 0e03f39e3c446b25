import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { expect, test } from "vitest"
import { obey, PRICED, queryOf, setUpBoard, setUpRepository } from "../support/board.ts"
import { call, DONE, isAlive, KEY, STUBBORN, shell, until } from "../support/harness.ts"

test("cards run by priority, after their parents, with their comments and their parents' results", async () => {
  const t = await setUpBoard((request) => ({ text: `did ${queryOf(request).split("\n")[0]}\0'` }))
  const parent = await t.add("parent", "--idempotency-key", "k")
  const child = await t.add("child", "--parent", parent, "--priority", "9", "--body=--details")
  await t.add("urgent", "--priority", "1")
  await t.kanban("comment", child, "mind", "this")
  expect((await t.kanban("comment", child, " ")).code).toBe(2)
  expect(await t.add("again", "--idempotency-key", "k")).toBe(parent)
  expect(await t.drain("--jobs", "1")).toBe(0)
  expect(t.requests.map(queryOf)).toEqual([
    "urgent",
    "parent",
    expect.stringMatching(/^child\n\n--details\n.*did parent.*mind this$/s),
  ])
  expect(await t.show(child)).toMatchObject({
    task: { status: "done", result: "did child\0'" },
    runs: [{ number: 1, outcome: "done", tokens: 25 }],
  })
  expect((await t.bash(`"$HERMES" kanban log ${child} --run 1 | "$HERMES" report -`)).stdout).toContain("did child")
})

test("each ending leads where the table says, and unblocking starts afresh", async () => {
  const t = await setUpBoard((request) =>
    queryOf(request) === "stuck" ? call("give_up", { reason: "no access" }) : DONE,
  )
  const ids = await t.addAll([
    { title: "stuck", key: "stuck" },
    { title: "unverified", verify: "test -e ../../ok" },
    { title: "nobody's", assignee: "absent" },
    { title: "waits", parents: ["stuck"] },
  ])
  expect(await t.drain()).toBe(1)
  const shown = await Promise.all(ids.map(t.show))
  expect(shown.map(({ task, runs }) => `${task.status} ${runs.length}`)).toEqual([
    "blocked 1",
    "blocked 2",
    "blocked 1",
    "todo 0",
  ])
  expect((await t.kanban("list")).stdout).toContain("no access")
  t.write({ "../home/.hermes/headless/kanban/ok": "" })
  await t.kanban("archive", ids[0], ids[2], ids[3])
  await t.kanban("unblock", "--all")
  expect(await t.drain()).toBe(0)
  expect(await t.json(["kanban", "list"])).toMatchObject([{ id: ids[1], status: "done", failures: 0 }])
  await t.kanban("archive", ids[1], "--rm")
  expect(t.has(shown[0].task.workspace_path)).toBe(true)
  expect(t.has(shown[1].task.workspace_path)).toBe(false)
})

test("a profile that only gets 75 waits as one, shows why, and ends in 75 while others finish", async () => {
  const t = await setUpBoard(
    ({ body }) => (body.model === "other" ? DONE : { status: 429, headers: { "retry-after": "600" } }),
    { config: { kanban: { patience_seconds: 1 } } },
  )
  t.configure(t.provider.url, { model: { default: "other" } }, join(t.hermesHome, "profiles/other"))
  await t.addAll([{ assignee: "other" }, {}, {}], "job")
  expect(await t.drain("--jobs", "1")).toBe(75)
  expect(t.requests).toHaveLength(2)
  expect(await t.json(["kanban", "list"])).toMatchObject([
    { status: "done" },
    { status: "ready", failures: 0, requeues: 1 },
    { status: "ready", next_try_at: expect.any(Number) },
  ])
  expect((await t.kanban("list")).stdout).toMatch(/requeued 1×, next try in \d+ min \d+ s, The provider answered 429/)
})

test.each(["SIGINT", "SIGKILL"])(
  "a dispatcher ended by %s leaves no worker, and no failure is counted",
  async (signal) => {
    const t = await setUpBoard([shell(STUBBORN), DONE])
    const id = await t.add("job", "--workspace", "dir:.")
    const dispatcher = t.start(["kanban", "dispatch"])
    const pid = await t.stubbornPid()
    dispatcher.child.kill(signal)
    expect((await dispatcher.done).code).toBe(signal === "SIGINT" ? 130 : null)
    await until(() => !isAlive(pid))
    expect((await t.card(id)).status).toBe("ready")
    expect(await t.drain()).toBe(0)
    expect(await t.show(id)).toMatchObject({
      task: { failures: 0 },
      runs: [{ outcome: "stopped" }, { outcome: "done" }],
    })
  },
)

test("blocking a running card ends its worker, whose report counts only as spending", async () => {
  const t = await setUpBoard([shell(STUBBORN)], { config: PRICED })
  const id = await t.add("job", "--workspace", "dir:.")
  const drained = t.drain()
  const pid = await t.stubbornPid()
  await t.kanban("block", id, "not", "now")
  expect(await drained).toBe(1)
  expect(isAlive(pid)).toBe(false)
  expect(await t.card(id)).toMatchObject({ status: "blocked", reason: "not now", tokens: 25, cost_usd: 0.25 })
})

test("three dispatchers, one under another profile, run each card once", async () => {
  const t = await setUpBoard([DONE])
  t.configure(t.provider.url, {}, join(t.hermesHome, "profiles/other"))
  await t.addAll(Array.from({ length: 9 }, (_, at) => ({ title: `card ${at}` })))
  expect(await Promise.all([t.drain(), t.drain(), t.drain("-p", "other")])).toEqual([0, 0, 0])
  expect(t.requests).toHaveLength(9)
  expect(new Set(t.requests.map(queryOf)).size).toBe(9)
})

test("a card's next attempt waits until the one that was taken from it has ended", async () => {
  const t = await setUpBoard([shell(STUBBORN), shell("ps -o stat= -p $(cat pid) | grep -v Z; echo looked"), DONE])
  const id = await t.add("job", "--workspace", "dir:.")
  const dispatcher = t.start(["kanban", "dispatch"])
  await t.stubbornPid()
  await t.kanban("block", id)
  await t.kanban("unblock", id)
  await until(() => t.requests.length === 3)
  expect(t.requests[2].results[0].trim()).toBe("looked")
  // A worker that is still writing would get in the way of removing its folder.
  dispatcher.child.kill("SIGINT")
  await dispatcher.done
})

test("a dispatcher without a key takes no card, and -p default is not the active profile", async () => {
  const t = await setUpBoard([DONE], { homeFiles: { active_profile: "other" } })
  t.configure(t.provider.url, { model: { default: "other" } }, join(t.hermesHome, "profiles/other"))
  const id = await t.add("job")
  const keyless = await t.hermes(["kanban", "dispatch"], { env: { TEST_KEY: undefined } })
  expect(keyless).toMatchObject({ code: 1, stderr: expect.stringContaining("TEST_KEY") })
  expect(await t.show(id)).toMatchObject({ task: { status: "ready", failures: 0 }, runs: [] })
  expect(await t.drain("-p", "default")).toBe(0)
  expect(t.requests[0].body.model).toBe("scripted")
})

test("a named board has its own cards, settings, budget and bill, and tells --on-done", async () => {
  const t = await setUpBoard([DONE], { config: PRICED })
  const fleet = ["--board", "fleet"]
  const [first] = await t.addAll([{ set: { "agent.system_prompt": "Be brief." } }, {}, {}], "job", ...fleet)
  const onDone = ["--on-done", `cat >> told; echo "key: $TEST_KEY"; echo ${KEY}`]
  const run = await t.kanban("dispatch", ...fleet, "--jobs", "1", "--cost-budget", "0.5", ...onDone)
  expect(run.code).toBe(1)
  expect(run.stderr).toMatch(/--on-done: key: \[masked.*The budget is spent.\n1 ready, 2 done; 50 tokens, \$0.5000\n$/s)
  expect(t.requests.map(({ text }) => text.includes("Be brief."))).toEqual([true, false])
  expect(JSON.parse(t.read("told").split("\n")[0])).toMatchObject({ id: first, status: "done", cost_usd: 0.25 })
  expect(await t.json(["kanban", "stats", ...fleet])).toMatchObject({ cards: { done: 2, ready: 1 }, cost_usd: 0.5 })
  expect(await t.json(["kanban", "list"])).toEqual([])
  expect((await t.kanban("dispatch", "--until-idle", "--board", "flet")).stderr).toContain("has no cards")
})

test("a cost budget starts nothing whose price is unknown", async () => {
  const t = await setUpBoard([DONE])
  await t.add("job")
  const run = await t.kanban("dispatch", "--cost-budget", "1")
  expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining("model.pricing") })
  expect(t.requests).toEqual([])
})

test.each(["worktree", "git"])(
  "a %s card's work is committed, built on by its child, shown and landed",
  async (kind) => {
    const t = await setUpRepository(kind)
    const cards = [
      { title: "echo 1 > a", key: "a", verify: "touch junk" },
      { title: "cp a b", parents: ["a"] },
    ]
    const [parent, child] = await t.addAll(cards, ...t.where)
    expect(await t.drain()).toBe(0)
    expect(t.origin("log", "--format=%s", `hermes/${child}`)).toBe("cp a b\necho 1 > a\nfirst")
    expect((await t.kanban("diff", child)).stdout).toMatch(/^diff --git a\/b b\/b\n(?!.*diff).*\+1\n$/s)
    expect((await t.kanban("land", parent, child)).code).toBe(0)
    expect(t.filesOn("main")).toEqual(["a", "b", "base"])
    expect(t.git("status", "--porcelain")).toBe("")
  },
)

test.each([
  ["v1", "2 done; 50 tokens (2 attempts had no known price)", "done card"],
  ["v2", "1 blocked, 2 done; 100 tokens (1 attempt had no known price)", "landed card"],
])("the sample board of %s opens whole, and goes on", async (version, summary, title) => {
  const t = await setUpBoard([DONE])
  const sample = resolve(import.meta.dirname, "../fixtures", version, "headless/kanban")
  fs.cpSync(sample, join(t.hermesHome, "headless/kanban"), { recursive: true })
  const [{ id }] = await t.json(["kanban", "list"])
  expect(await t.show(id)).toMatchObject({ task: { title, result: "Finished." }, runs: [{ outcome: "done" }] })
  expect((await t.kanban("dispatch", "--until-idle")).stderr.split("\n").at(-2)).toBe(summary)
  expect(queryOf(t.requests[0])).toMatch(/waiting card.*Finished\..*a comment/s)
})

test("a token in a repository's address is not printed, and an ssh user is", async () => {
  const t = await setUpBoard([DONE])
  const url = `https://ci:${KEY}@host.invalid/a.git`
  await t.addAll(
    [{ workspace: `git:${url}`, "idempotency-key": url }, { workspace: "git:ssh://git@host.invalid/a" }],
    "job",
  )
  const cards = await t.json(["kanban", "list"])
  expect(cards.map(({ workspace }) => workspace)).toEqual([
    "git:https://host.invalid/a.git",
    "git:ssh://git@host.invalid/a",
  ])
  expect(JSON.stringify([cards, await t.show(cards[0].id)])).not.toContain(KEY)
})

test("under CI, a card's reason is no workflow command in watch", async () => {
  const t = await setUpBoard([DONE])
  await t.kanban("block", await t.add("job"), "::add-mask::x ##[error]y")
  const { output } = t.start(["kanban", "watch"], { env: { CI: "true" } })
  await until(() => output.stdout.includes("add-mask"))
  expect(output.stdout).not.toMatch(/^\s*::|##\[/m)
})

test("archive --rm deletes a workspace with read-only folders, such as Go's modules", async () => {
  const t = await setUpBoard(obey)
  const id = await t.add("mkdir -p pkg/mod && chmod a-w pkg")
  expect(await t.drain()).toBe(0)
  const { workspace_path } = await t.card(id)
  expect(t.has(`${workspace_path}/pkg/mod`)).toBe(true)
  expect((await t.kanban("archive", "--rm", id)).code).toBe(0)
  expect(t.has(workspace_path)).toBe(false)
})

test("a card that changed nothing still lands once its tree is pruned", async () => {
  const t = await setUpRepository("worktree")
  await t.add("true", ...t.where)
  expect(await t.drain()).toBe(0)
  expect((await t.hermes(["worktree", "prune"])).stdout).toContain("removed")
  expect((await t.kanban("land", "--all")).code).toBe(0)
})

test("a card doesn't land if any line of its check fails on the merged result", async () => {
  const t = await setUpRepository("worktree")
  const id = await t.add("touch work", "--verify", "test ! -e rival\ntrue", ...t.where)
  expect(await t.drain()).toBe(0)
  t.write({ rival: "" })
  t.commitAll()
  expect((await t.kanban("land", id)).stderr).toContain("fails (exit 1)")
  expect(t.filesOn("main")).not.toContain("work")
})
