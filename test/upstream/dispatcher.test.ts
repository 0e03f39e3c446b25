import { expect, test } from "vitest"
import { call, DONE, HERMES, KEY, setUp, shell } from "../support/harness.ts"

// Opt-in: HERMES_UPSTREAM_BIN names Hermes Agent's own command. CONTRIBUTING.md says how to run this off the network.
const UPSTREAM = process.env.HERMES_UPSTREAM_BIN

test("under Hermes Agent's dispatcher, in a home that it wrote, cards are completed, requeued and blocked", async () => {
  expect(UPSTREAM, "set HERMES_UPSTREAM_BIN").toBeDefined()
  let isLimited = true
  const t = await setUp(({ results }) => {
    if (results.length === 0) return call("kanban_show", {})
    if (results[0].includes("stuck card"))
      return results.length === 1 ? call("kanban_block", { reason: "-no access" }) : DONE
    if (results.length === 1) return shell("echo x >> count; wc -l < count")
    if (results[0].includes("limited card") && isLimited) {
      isLimited = false
      return { status: 429, headers: { "retry-after": "3600" } }
    }
    const next = [
      call("kanban_comment", { body: "a note" }),
      call("kanban_create", { title: "follow-up", assignee: "nobody" }),
      call("kanban_complete", { summary: `ran ${results[1].trim()} time` }),
    ]
    return next[results.length - 2] ?? DONE
  })
  t.write({ "../home/.hermes/config.yaml": "" })
  const env = {
    HERMES_BIN: HERMES,
    HERMES_UPSTREAM_BIN: UPSTREAM,
    HERMES_KANBAN_RATE_LIMIT_COOLDOWN_SECONDS: "1",
    TEST_KEY: undefined,
  }
  const upstream = async (...args) => (await t.launch(UPSTREAM, args, { env }).done).stdout
  const settings = {
    "model.provider": "custom",
    "model.default": "scripted",
    "model.base_url": t.provider.url,
    "model.key_env": "MY_API_KEY",
    MY_API_KEY: KEY,
    "agent.max_turns": "50",
    "approvals.mode": "off",
  }
  for (const pair of Object.entries(settings)) await upstream("config", "set", ...pair)
  expect((await t.hermes(["doctor"], { env })).code).toBe(0)

  const ids = []
  for (const title of ["plain card", "limited card", "stuck card"])
    ids.push(JSON.parse(await upstream("kanban", "create", title, "--assignee", "default", "--json")).id)
  // One long-lived dispatcher, because only the parent of a worker learns its exit code.
  t.launch(UPSTREAM, ["kanban", "daemon", "--force", "--interval", "1", "--failure-limit", "1"], { env })
  const show = () => Promise.all(ids.map(async (id) => JSON.parse(await upstream("kanban", "show", id, "--json"))))
  await expect
    .poll(async () => (await show()).map(({ task }) => task.status), { timeout: 200_000, interval: 4000 })
    .toEqual(["done", "done", "blocked"])

  const cards = await show()
  expect(cards.map(({ runs }) => runs.map(({ outcome }) => outcome))).toEqual([
    ["completed"],
    ["rate_limited", "completed"],
    ["blocked"],
  ])
  expect(cards.map(({ runs }) => runs.at(-1).summary)).toEqual(["ran 1 time", "ran 1 time", "-no access"])
  expect(cards[0].comments[0].body).toBe("a note")
  expect(await upstream("kanban", "list")).toContain("follow-up")
  expect(t.requests[0].headers.authorization).toBe(`Bearer ${KEY}`)
  expect(cards[0].events.map(({ kind }) => kind)).toContain("heartbeat")
})
