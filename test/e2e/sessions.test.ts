import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { DONE, STUBBORN, setUp, shell, WORKER } from "../support/harness.ts"

test("sessions are listed, shown, exported, pruned and deleted", async () => {
  const t = await setUp([shell("seq 30000"), DONE, { status: 500 }])
  const [good, bad] = [await t.chat(["--source", "ci"]), await t.chat()]
  expect(await t.json(["sessions", "list"])).toMatchObject([
    { id: bad.id, exit_code: 1 },
    { id: good.id, exit_code: 0, title: "Do the job." },
  ])
  expect((await t.hermes(["sessions", "show", good.id.slice(0, -1)])).stdout).toContain("\n14999\n15000\n")
  const { messages } = JSON.parse((await t.hermes(["sessions", "export", "-", "--source", "ci"])).stdout)
  expect(messages.map(({ role, content }) => [role, content.length])).toEqual([
    ["user", 11],
    ["assistant", 0],
    ["tool", 168_894],
    ["assistant", 9],
  ])
  expect((await t.hermes(["sessions", "prune"])).stdout).toContain("Deleted 0")
  expect((await t.hermes(["sessions", "delete", ".."])).code).toBe(1)
  await t.hermes(["sessions", "delete", bad.id])
  expect((await t.chat(["--continue"])).id).toBe(good.id)
  await t.hermes(["sessions", "prune", "--older-than", "0"])
  expect(await t.json(["sessions"])).toEqual([])
  expect(fs.statSync(join(t.hermesHome, "headless")).mode & 0o777).toBe(0o700)
})

test("a running session is refused; once killed and torn it resumes, in its own folder", async () => {
  const t = await setUp([shell(`echo x >> count; ${STUBBORN}`), shell("pwd"), DONE])
  const first = t.startChat()
  await t.stubbornPid()
  const [{ id }] = await t.json(["sessions"])
  expect([(await t.chat(["-r", id])).ending, (await t.hermes(["sessions", "delete", id])).code]).toEqual([
    "1 InitFailed session",
    1,
  ])
  first.child.kill("SIGKILL")
  await first.done
  fs.appendFileSync(join(t.hermesHome, "headless/sessions", id, "1.jsonl"), '{"type":"message","at":1,"mess')
  expect(await t.json(["sessions"])).toMatchObject([{ end_reason: "killed", exit_code: null }])
  const run = await t.chat(["--resume", id], { cwd: t.root })
  expect([run.ending, run.id, t.read("count")]).toEqual(["0", id, "x\n"])
  expect(t.requests[2].results).toEqual([expect.stringContaining("Outcome unknown"), `${t.cwd}\n`])
})

test("of several runs that resume one session at once, one gets it", async () => {
  const t = await setUp([DONE, { fault: "stall" }])
  const { id } = await t.chat()
  const runs = [1, 2, 3, 4].map(() => t.startChat(["-r", id]))
  await expect
    .poll(() => runs.filter(({ child }) => child.exitCode === 1).length + t.requests.length, { timeout: 30_000 })
    .toBe(5)
  expect(t.requests).toHaveLength(2)
})

test("a requeued worker resumes once, and only its own card", async () => {
  const t = await setUp([shell("echo x >> count"), { status: 429 }, DONE])
  const first = await t.chat([], { env: WORKER })
  const [other, second, third] = [
    await t.chat([], { env: { HERMES_KANBAN_TASK: "t_9" } }),
    await t.chat([], { env: WORKER }),
    await t.chat([], { env: WORKER }),
  ]
  expect([other, second, third].map(({ id }) => id === first.id)).toEqual([false, true, false])
  expect([t.requests[3].text.split("Do the job.").length - 1, t.read("count")]).toEqual([1, "x\n"])
})

test("a session's cost is that of all its runs, or unknown if one's is", async () => {
  const t = await setUp([DONE], { config: { model: { pricing: { input: 1000, output: 1000 } } } })
  const { id } = await t.chat()
  await t.chat(["-r", id])
  expect((await t.hermes(["sessions", "list"])).stdout).toContain("$0.0500")
  await t.chat(["-r", id, "-m", "unpriced"])
  expect((await t.json(["sessions", "list"]))[0]).not.toHaveProperty("cost_usd")
})

test("--usage-file is written however the run ends", async () => {
  const t = await setUp([shell("true"), { status: 401 }])
  const { id } = await t.chat(["--usage-file", "../out/usage.json"])
  expect(JSON.parse(t.read("../out/usage.json"))).toMatchObject({
    session_id: id,
    model: "scripted",
    total_tokens: 25,
    failed: true,
  })
})
