import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, isAlive, STUBBORN, setUp, shell, until } from "../support/harness.ts"

const board = (t) => ({
  add: async (title, ...args) => (await t.json(["kanban", "create", title, ...args])).id,
  show: (id) => t.json(["kanban", "show", id]),
  run: (...args) => t.hermes(["kanban", ...args]),
  drain: async (jobs = "2") => (await t.hermes(["kanban", "dispatch", "--until-idle", "--jobs", jobs])).code,
})
const queryOf = (request) => request.body.messages[1].content

test("cards run by priority, after their parents, with their comments and their parents' results", async () => {
  const t = await setUp((request) => ({ text: `did ${queryOf(request).split("\n")[0]}\0'` }))
  const b = board(t)
  const parent = await b.add("parent", "--idempotency-key", "k")
  const child = await b.add("child", "--parent", parent, "--priority", "9", "--body=--details")
  await b.add("urgent", "--priority", "1")
  await b.run("comment", child, "mind", "this")
  expect([
    await b.add("again", "--idempotency-key", "k"),
    (await b.run("create", "x", "--parent", "t_0")).code,
  ]).toEqual([parent, 1])
  expect(await b.drain("1")).toBe(0)
  expect(t.requests.map(queryOf)).toEqual([
    "urgent",
    "parent",
    expect.stringMatching(/^child\n\n--details\n.*did parent.*mind this$/s),
  ])
  expect(await b.show(child)).toMatchObject({
    task: { status: "done", result: "did child\0'" },
    runs: [{ outcome: "done", tokens: 25 }],
  })
  expect((await t.bash(`"$HERMES" kanban log ${child} | "$HERMES" report -`)).stdout).toContain("Done (exit 0)")
})

test("each ending leads where the table says, and unblocking starts afresh", async () => {
  const t = await setUp((request) => (queryOf(request) === "stuck" ? call("give_up", { reason: "no access" }) : DONE))
  const b = board(t)
  const ids = [
    await b.add("stuck"),
    await b.add("unverified", "--verify", "test -e ../../ok"),
    await b.add("nobody's", "--assignee", "absent"),
  ]
  ids.push(await b.add("waits", "--parent", ids[0]))
  expect(await b.drain()).toBe(1)
  const shown = await Promise.all(ids.map(b.show))
  expect(shown.map(({ task, runs }) => `${task.status} ${runs.length}`)).toEqual([
    "blocked 1",
    "blocked 2",
    "blocked 1",
    "todo 0",
  ])
  expect((await b.run("list")).stdout).toContain("no access")
  t.write({ "../home/.hermes/headless/kanban/ok": "" })
  await b.run("unblock", ids[1])
  await b.run("archive", ids[0], ids[2], ids[3])
  expect([await b.drain(), await t.json(["kanban", "list"])]).toMatchObject([
    0,
    [{ id: ids[1], status: "done", failures: 0 }],
  ])
  await b.run("archive", ids[1], "--rm")
  expect(shown.slice(0, 2).map(({ task }) => t.has(task.workspace_path))).toEqual([true, false])
})

test("a profile that only gets 75 waits as one, shows why, and ends in 75 while others finish", async () => {
  const t = await setUp(
    ({ body }) => (body.model === "other" ? DONE : { status: 429, headers: { "retry-after": "600" } }),
    { config: { kanban: { patience_seconds: 1 } } },
  )
  t.configure(t.provider.url, { model: { default: "other" } }, join(t.hermesHome, "profiles/other"))
  const b = board(t)
  for (const args of [[], [], ["--assignee", "other"]]) await b.add("job", ...args)
  expect([await b.drain("1"), t.requests.length]).toEqual([75, 2])
  expect(await t.json(["kanban", "list"])).toMatchObject([
    { status: "ready", failures: 0, requeues: 1 },
    { status: "ready", next_try_at: expect.any(Number) },
    { status: "done" },
  ])
  expect((await b.run("list")).stdout).toMatch(/requeued 1×, next try in 9 min \d+ s, The provider answered 429/)
})

test.each(["SIGINT", "SIGKILL"])(
  "a dispatcher ended by %s leaves no worker, and no failure is counted",
  async (signal) => {
    const t = await setUp([shell(STUBBORN), DONE])
    const b = board(t)
    const id = await b.add("job", "--workspace", "dir:.")
    const dispatcher = t.start(["kanban", "dispatch"])
    const pid = await t.stubbornPid()
    dispatcher.child.kill(signal)
    expect((await dispatcher.done).code).toBe(signal === "SIGINT" ? 130 : null)
    await until(() => !isAlive(pid))
    expect([await b.drain(), await b.show(id)]).toMatchObject([
      0,
      { task: { failures: 0 }, runs: [{ outcome: "stopped" }, { outcome: "done" }] },
    ])
  },
)

test("blocking a running card ends its worker, whose report is ignored", async () => {
  const t = await setUp([shell(STUBBORN)])
  const b = board(t)
  const id = await b.add("job", "--workspace", "dir:.")
  const drained = b.drain()
  const pid = await t.stubbornPid()
  await b.run("block", id, "not", "now")
  expect([await drained, isAlive(pid), (await b.show(id)).task]).toMatchObject([
    1,
    false,
    { status: "blocked", reason: "not now" },
  ])
})

test("three dispatchers run each card once", async () => {
  const t = await setUp([DONE])
  const b = board(t)
  await Promise.all(Array.from({ length: 9 }, (_, at) => b.add(`card ${at}`)))
  expect(await Promise.all([b.drain(), b.drain(), b.drain()])).toEqual([0, 0, 0])
  expect([t.requests.length, new Set(t.requests.map(queryOf)).size]).toEqual([9, 9])
})

test("a worktree card keeps its tree, and a git card pushes its work, across a requeue", async () => {
  const t = await setUp(
    [
      shell("echo 1 > work"),
      DONE,
      shell("echo 2 > work"),
      { status: 429, headers: { "retry-after": "0" } },
      shell("echo 3 >> work"),
      DONE,
    ],
    { git: true },
  )
  const b = board(t)
  const ids = [await b.add("here", "--workspace", "worktree"), await b.add("away", "--workspace", `git:${t.cwd}#main`)]
  expect(await b.drain("1")).toBe(0)
  const [here, away] = (await Promise.all(ids.map(b.show))).map(({ task }) => task)
  expect([t.read(join(here.workspace_path, "work")), t.git("show", `${away.branch}:work`), t.has("work")]).toEqual([
    "1\n",
    "2\n3",
    false,
  ])
})

test.each(["worktree", "git:"])("a %s workspace whose checkout was killed is made again", async (kind) => {
  const t = await setUp([shell("cat slow > work"), DONE], {
    git: true,
    files: { slow: "whole\n", ".gitattributes": "slow filter=slow\n" },
  })
  const reached = join(t.root, "reached")
  t.git("config", "--global", "filter.slow.smudge", `[ -e ${reached} ] || { touch ${reached}; sleep 60; }; cat`)
  const b = board(t)
  const id = await b.add("job", "--workspace", kind === "git:" ? `git:${t.cwd}` : kind)
  const first = t.start(["kanban", "dispatch"])
  await until(() => t.has(reached))
  first.child.kill("SIGKILL")
  await first.done
  expect(await b.drain("1")).toBe(0)
  const { task } = await b.show(id)
  expect([task.failures, t.read(join(task.workspace_path, "work"))]).toEqual([0, "whole\n"])
})

test("a card's next attempt waits until the one that was taken from it has ended", async () => {
  const script = `if mkdir first; then trap 'sleep 0.6; echo first >> order' TERM; (touch began; sleep 60) & wait; else echo second >> order; fi`
  const t = await setUp(({ results }) => (results.length ? DONE : shell(script)))
  const b = board(t)
  const id = await b.add("job", "--workspace", "dir:.")
  t.start(["kanban", "dispatch"])
  await until(() => t.has("began"))
  await t.hermes(["kanban", "block", id])
  await t.hermes(["kanban", "unblock", id])
  await until(() => t.has("order") && t.read("order").includes("second"))
  expect(t.read("order")).toBe("first\nsecond\n")
})
