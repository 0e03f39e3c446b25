import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { DONE, isAlive, STUBBORN, setUp, shell, until } from "../support/harness.ts"
import { freePort } from "../support/servers.ts"

const setUpCluster = async (script) => {
  const t = await setUp(script, { git: true })
  const port = await freePort()
  const url = `redis://127.0.0.1:${port}`
  // With nothing saved, a restart loses every job: the hardest case.
  const startRedis = async () => {
    const redis = t.launch("redis-server", ["--port", String(port), "--bind", "127.0.0.1", "--save", ""], {
      cwd: t.root,
    })
    await until(() => redis.output.stdout.includes("Ready to accept"))
    return redis
  }
  const startHost = (name) => {
    t.configure(t.provider.url, {}, join(t.root, name))
    return t.start(["kanban", "work", "--redis", url, "--jobs", "2", "--lock", "2"], {
      env: { HERMES_HOME: join(t.root, name), TEST_KEY: `key-of-${name}` },
    })
  }
  const startDispatcher = () =>
    t.start(["kanban", "dispatch", "--redis", url, "--until-idle"], { env: { TEST_KEY: undefined } })
  return { t, startRedis, startHost, startDispatcher }
}

const count = (process, word) => process.output.stderr.split(` ${word}`).length - 1
const takesAnother = (host) =>
  until(
    (
      (before) => () =>
        count(host, "running") > before
    )(count(host, "running")),
  )

test("hosts drain a board while one is killed, one is paused past its lock, and Redis and the dispatcher restart", async () => {
  const { t, startRedis, startHost, startDispatcher } = await setUpCluster(({ results, body }) =>
    results.length ? DONE : shell(`sleep 1; echo ${body.messages[1].content.split("\n")[0]} >> work`),
  )
  const ids = []
  for (let at = 0; at < 20; at++)
    ids.push((await t.json(["kanban", "create", `card-${at}`, "--workspace", `git:${t.cwd}`])).id)
  const redis = await startRedis()
  const [a, b, first] = [startHost("a"), startHost("b"), startDispatcher()]

  await Promise.all([takesAnother(a), takesAnother(b)])
  a.child.kill("SIGKILL")
  const again = startHost("a")
  await takesAnother(b)
  b.child.kill("SIGSTOP")
  await sleep(5000)
  b.child.kill("SIGCONT")
  await takesAnother(again)
  redis.child.kill("SIGKILL")
  await redis.done
  await startRedis()
  await Promise.race([takesAnother(again), takesAnother(b)])
  first.child.kill("SIGKILL")

  const last = await startDispatcher().done
  expect(last.code, first.output.stderr + last.stderr).toBe(0)
  for (const [at, id] of ids.entries()) {
    const { task, runs } = await t.json(["kanban", "show", id])
    const accepted = runs.filter(({ outcome }) => outcome === "done")
    expect([task.status, task.failures, accepted.length], JSON.stringify(runs)).toEqual(["done", 0, 1])
    expect(t.git("show", `${task.branch}:work`)).toBe(`card-${at}`)
  }
  expect(new Set(t.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set(["Bearer key-of-a", "Bearer key-of-b"]),
  )
})

test.each(["Redis goes away", "the card is blocked"])("a host ends its attempt when %s", async (cause) => {
  const { t, startRedis, startHost, startDispatcher } = await setUpCluster([shell(STUBBORN)])
  const { id } = await t.json(["kanban", "create", "job", "--workspace", "dir:."])
  const redis = await startRedis()
  const [host] = [startHost("a"), startDispatcher()]
  const pid = await t.stubbornPid()
  await sleep(3000)
  expect(isAlive(pid)).toBe(true)
  await (cause === "Redis goes away" ? redis.child.kill("SIGKILL") : t.hermes(["kanban", "block", id]))
  await until(() => !isAlive(pid))
  host.child.kill("SIGTERM")
  expect((await host.done).code).toBe(130)
})

test("a Redis that isn't there is named, without its password", async () => {
  const run = await (await setUp([DONE])).hermes([
    "kanban",
    "work",
    "--redis",
    `redis://:hunter2@127.0.0.1:${await freePort()}`,
  ])
  expect([run.code, run.stderr]).toEqual([
    1,
    expect.stringMatching(/^hermes: Can't connect to Redis at 127.0.0.1:\d+: .*ECONNREFUSED.*\n$/),
  ])
})
