import * as fs from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { call, DONE, isAlive, provide, readStream, setUp, shell, until } from "../support/harness.ts"
import { DIALECTS } from "../support/wire.ts"

// CHAOS_RUNS=2000 CHAOS_SEED=7 npx vitest run chaos
const RUNS = Number(process.env.CHAOS_RUNS ?? 36)
const SEED = Number(process.env.CHAOS_SEED ?? 1)

const noted = (command) => `echo $$ >> ../pids; ${command}`
const child = (command, prefix = "") => `${prefix} bash -c '${noted(command)}'`

const action = fc.constantFrom(
  shell(noted("echo hello")),
  shell(noted("seq 100000; exit 3")),
  shell(noted("head -c 3000 /dev/urandom")),
  shell(noted("sleep 0.15")),
  shell(noted("kill -KILL $$")),
  shell(`${child("exec sleep 60")} &`),
  shell(`${child("exec sleep 60", process.platform === "linux" ? "setsid" : "")} &`),
  shell(`${child('trap "" TERM; exec sleep 60')} & wait`, { timeout: 0.1 }),
  shell(noted("while echo y; do sleep 0.01; done"), { background: true }),
  shell("git reset --hard"),
  call("write_file", { path: "a/b", content: "text" }),
  call("read_file", { path: "a/b" }),
  call("search_files", { pattern: "t" }),
  call("patch", '{"path":'),
  call("unknown", {}),
)

const step = fc.record({
  text: fc.array(fc.string({ unit: "binary" }), { maxLength: 3 }),
  calls: fc.array(action, { minLength: 1, maxLength: 3 }).map((all) => all.flatMap(({ calls }) => calls)),
})

const fault = fc.oneof(
  fc.constantFrom(429, 500, 503, 401, 400).map((status) => ({ status, headers: { "retry-after": "0" } })),
  fc.tuple(step, fc.constantFrom("close", "reset", "stall", "error")).map(([reply, how]) => ({ ...reply, fault: how })),
  fc.tuple(step, fc.constantFrom("cap", "refusal")).map(([reply, ending]) => ({ ...reply, ending })),
  fc.constantFrom({}, { body: "data: {\n\n" }, { body: "<html>" }),
)

const scenario = fc.record({
  api_mode: fc.constantFrom(...DIALECTS),
  replies: fc.array(fc.oneof({ weight: 3, arbitrary: step }, fault), { maxLength: 5 }),
  flags: fc.subarray(["--checkpoints", "--tempfail", "--max-turns=3", "--verify=true", "--run-budget=0.4"], {
    maxLength: 2,
  }),
  signals: fc.array(
    fc.record({ name: fc.constantFrom("SIGINT", "SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"), afterMs: fc.nat(250) }),
    { maxLength: 2 },
  ),
})

test.for(fc.sample(scenario, { seed: SEED, numRuns: RUNS, unbiased: true }))(
  "scenario %#",
  async ({ api_mode, replies, flags, signals }) => {
    const t = await setUp([...replies, DONE], {
      config: { model: { api_mode }, agent: { api_max_retries: 1, stall_timeout_seconds: 0.3 } },
    })
    const started = t.startChat(flags)
    // Only a signal during Node's own boot may go without a result.
    await until(() => started.output.stdout)
    for (const { name, afterMs } of signals)
      await Promise.race([started.done, sleep(afterMs).then(() => started.child.kill(name))])
    const ended = await started.done

    if (ended.signal !== "SIGKILL") {
      const run = readStream(ended)
      expect(run.result.failure?.reason).not.toBe("defect")
      // Only the script's last reply is a proper answer.
      if (run.code === 0) expect([run.result.text, t.requests.length > replies.length]).toEqual(["Finished.", true])
    }
    const pids = t.has("../pids") ? t.read("../pids").trim().split("\n").map(Number) : []
    if (ended.signal === "SIGKILL") await until(() => !pids.some(isAlive))
    expect(pids.filter(isAlive)).toEqual([])

    const { session_id } = JSON.parse(ended.stdout.split("\n")[0])
    if (!fs.existsSync(`${t.hermesHome}/headless/sessions`)) return
    const resumed = await t.chat([
      "--resume",
      session_id,
      "--base-url",
      (await provide([DONE])).url,
      "--set",
      "agent.stall_timeout_seconds=30",
    ])
    expect([resumed.ending, resumed.id], resumed.result.error).toEqual(["0", session_id])
  },
)
