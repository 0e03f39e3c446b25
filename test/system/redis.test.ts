import { join } from "node:path"
import { expect, test } from "vitest"
import { obey, PRICED, setUpBoard, setUpFleet, setUpRepository } from "../support/board.ts"
import { DONE, isAlive, STUBBORN, shell, until, writeFiles } from "../support/harness.ts"
import { freePort } from "../support/servers.ts"

const PASSWORD = "tQ7-redis-pass-91xK"
const PATIENTLY = { timeout: 60_000, interval: 200 }

const clusterOf = async (t) => {
  const port = await freePort()
  const url = `redis://:${PASSWORD}@127.0.0.1:${port}`
  const config = t.read(join(t.hermesHome, "config.yaml"))
  return {
    url,
    // With nothing saved, a restart loses every job: the hardest case.
    startRedis: async (...more) => {
      const args = ["--port", String(port), "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD, ...more]
      const redis = t.launch("redis-server", args, { cwd: t.root })
      await until(() => redis.output.stdout.includes("Ready to accept"))
      return redis
    },
    tellRedis: (...args) => t.launch("redis-cli", ["-p", String(port), "-a", PASSWORD, ...args]).done,
    startHost: (name, env = {}, jobs = "2") => {
      writeFiles(join(t.root, name), {
        ".hermes/config.yaml": config,
        ".gitconfig": t.read(join(t.home, ".gitconfig")),
      })
      return t.start(["kanban", "work", "--redis", url, "--jobs", jobs, "--lock", "4"], {
        env: { HOME: join(t.root, name), TEST_KEY: `key-of-${name}`, ...env },
      })
    },
    startDispatcher: (...args) =>
      t.start(["kanban", "dispatch", "--until-idle", ...args], {
        env: { TEST_KEY: undefined, HERMES_KANBAN_REDIS: url },
      }),
  }
}

const count = (host, word) => host.output.stderr.split(` ${word}`).length - 1
const takesAnother = (host) => {
  const before = count(host, "running")
  return until(() => count(host, "running") > before)
}

test("the recipe lands 20 changes over two hosts, one of them killed half-way, beside one that has no key", async () => {
  const t = await setUpFleet()
  const { url, startRedis, startHost } = await clusterOf(t)
  await startRedis()
  const [doomed, , keyless] = [startHost("a"), startHost("b"), startHost("c", { TEST_KEY: undefined })]
  const recipe = t.runRecipe({ HERMES_KANBAN_REDIS: url, TEST_KEY: undefined })
  await expect.poll(() => count(doomed, "done"), { timeout: 300_000 }).toBeGreaterThanOrEqual(4)
  await takesAnother(doomed)
  doomed.child.kill("SIGKILL")
  const { stdout, stderr } = await recipe
  await t.expectAllLanded()
  expect(stderr).toContain("went silent")
  expect(stdout.trim().split("\n").at(-1)).toMatch(
    /^3 blocked, 20 done; [\d,]+ tokens, \$\d\.\d+ \(\d attempts? ended without/,
  )
  expect(keyless.output.stderr).toContain("TEST_KEY")
  expect(count(keyless, "running")).toBe(0)
  const { id, cost_usd } = (await t.cards())[0]
  const log = (await t.kanban("log", id, "--board", "rename")).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  expect(log.at(-1)).toMatchObject({ type: "result", exit_code: 0 })
  expect(cost_usd).toBeGreaterThan(0)
  expect((await t.kanban("archive", id, "--rm", "--board", "rename")).stderr).toMatch(
    /on .* stays, in .*hermes-worktrees/,
  )
})

test("hosts drain a board while one is paused past its lock, and Redis and the dispatcher restart", async () => {
  const t = await setUpRepository("git")
  const { startRedis, startHost, startDispatcher } = await clusterOf(t)
  const ids = await t.addAll(
    Array.from({ length: 14 }, (_, at) => ({ title: `sleep 1; echo ${at} > work` })),
    ...t.where,
  )
  const redis = await startRedis()
  const [a, b, first] = [startHost("a", {}, "1"), startHost("b", {}, "1"), startDispatcher()]

  await takesAnother(b)
  b.child.kill("SIGSTOP")
  await until(() => first.output.stderr.includes("went silent"))
  b.child.kill("SIGCONT")
  await takesAnother(a)
  redis.child.kill("SIGKILL")
  await redis.done
  await startRedis()
  await takesAnother(a)
  first.child.kill("SIGKILL")

  const last = await startDispatcher().done
  expect(last.code, first.output.stderr + last.stderr).toBe(0)
  for (const [at, id] of ids.entries()) {
    const { task, runs } = await t.show(id)
    expect(task.failures, JSON.stringify(runs)).toBe(0)
    expect(runs.filter(({ outcome }) => outcome === "done")).toHaveLength(1)
    expect(t.origin("show", `${task.branch}:work`)).toBe(String(at))
  }
  expect(new Set(t.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set(["Bearer key-of-a", "Bearer key-of-b"]),
  )
})

test.each(["Redis goes away", "the card is blocked"])("a host ends its attempt when %s", async (cause) => {
  const t = await setUpBoard([shell(STUBBORN)])
  const { startRedis, startHost, startDispatcher } = await clusterOf(t)
  const id = await t.add("job", "--workspace", "dir:.")
  const redis = await startRedis()
  const [host, dispatcher] = [startHost("a"), startDispatcher()]
  const pid = await t.stubbornPid()
  if (cause === "Redis goes away") redis.child.kill("SIGKILL")
  else {
    await t.kanban("block", id)
    await dispatcher.done
    expect((await t.card(id)).tokens).toBe(25)
  }
  await until(() => !isAlive(pid))
  host.child.kill("SIGTERM")
  expect((await host.done).code).toBe(130)
})

test("a card is running only while a host runs it, and the log of a host that died is on the board", async () => {
  const t = await setUpBoard([shell(STUBBORN)])
  const { startRedis, startHost, startDispatcher } = await clusterOf(t)
  const id = await t.add("job", "--workspace", "dir:.")
  await startRedis()
  const dispatcher = startDispatcher()
  await expect.poll(async () => (await t.kanban("list")).stdout, PATIENTLY).toMatch(/ready .* waiting for a host/)
  const host = startHost("a")
  await expect.poll(async () => (await t.kanban("log", id)).stdout, PATIENTLY).toContain("tool_use")
  expect((await t.card(id)).status).toBe("running")
  host.child.kill("SIGKILL")
  await until(() => dispatcher.output.stderr.includes("went silent"))
  dispatcher.child.kill("SIGTERM")
  await dispatcher.done
  expect(await t.show(id)).toMatchObject({ task: { status: "ready", failures: 0 }, runs: [{ outcome: "lost" }] })
  expect((await t.kanban("log", id, "--run", "1")).stdout).toContain("tool_use")
})

test("a budget holds back attempts that are already queued", async () => {
  const t = await setUpBoard([DONE], { config: PRICED })
  const { startRedis, startHost, startDispatcher } = await clusterOf(t)
  await t.addAll([{}, {}, {}, {}, {}], "job")
  await startRedis()
  startHost("a", {}, "1")
  expect((await startDispatcher("--cost-budget", "0.5").done).code).toBe(1)
  expect(await t.json(["kanban", "stats"])).toEqual({
    cards: expect.objectContaining({ done: 2, ready: 3 }),
    tokens: 50,
    cost_usd: 0.5,
  })
})

test("cards that no host can run don't keep the others waiting", async () => {
  const t = await setUpBoard([DONE])
  const { startRedis, startHost, startDispatcher } = await clusterOf(t)
  const ids = await t.addAll([{ assignee: "absent" }, { assignee: "absent" }, {}], "job")
  await startRedis()
  startHost("a")
  startDispatcher("--jobs", "2")
  await expect.poll(async () => (await t.card(ids[2])).status, PATIENTLY).toBe("done")
  expect(await t.card(ids[0])).toMatchObject({
    status: "ready",
    reason: expect.stringContaining('no profile "absent"'),
  })
})

test("a host whose key is refused blocks no card, and no worker can see the password", async () => {
  const t = await setUpBoard((request) =>
    request.headers.authorization === "Bearer key-of-revoked" ? { status: 401 } : obey(request),
  )
  const { url, startRedis, startHost, startDispatcher } = await clusterOf(t)
  await t.addAll([{}, {}, {}], "ps -ww -o args= -p $(ps -o ppid= -p $(ps -o ppid= -p $PPID)); env")
  await startRedis()
  const [revoked, dispatcher] = [startHost("revoked"), startDispatcher()]
  await until(() => revoked.output.stderr.includes("can't run it"))
  startHost("a", { HERMES_KANBAN_REDIS: url })
  expect((await dispatcher.done).code).toBe(0)
  expect(t.requests.at(-1).results[0]).toContain("hermes kanban")
  expect(t.requests.at(-1).results[0]).not.toContain("redis://")
})

test.each([
  ["is full", ["config", "set", "maxmemory", "1"], "OOM"],
  ["forbids scripts", ["acl", "setuser", "default", "-@scripting"], "NOPERM"],
])("a Redis that %s says so, whether from the start or later", async (_, command, error) => {
  const t = await setUpBoard([DONE])
  const { startRedis, tellRedis, startHost, startDispatcher } = await clusterOf(t)
  await t.add("first")
  await startRedis()
  const earlier = startDispatcher()
  await expect.poll(async () => (await t.kanban("list")).stdout, PATIENTLY).toContain("waiting for a host")
  await tellRedis(...command)
  await t.add("second")
  await until(() => earlier.output.stderr.includes(error))
  for (const late of [startDispatcher(), startHost("a")])
    expect(await late.done).toMatchObject({ code: 1, stderr: expect.stringContaining(error) })
})

test("a Redis that isn't there is named, without its password", async () => {
  const run = await (await clusterOf(await setUpBoard([DONE]))).startHost("a").done
  expect(run.code).toBe(1)
  expect(run.stderr).toMatch(/^hermes: Can't connect to Redis at 127.0.0.1:\d+: .*ECONNREFUSED.*\n$/)
})
