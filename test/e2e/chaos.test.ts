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
  call("delegate_task", { tasks: [{ goal: "PART one" }, { goal: "PART two" }] }),
)

const step = fc.record({
  text: fc.array(fc.string({ unit: "binary" }), { maxLength: 3 }),
  calls: fc.array(action, { minLength: 1, maxLength: 3 }).map((all) => all.flatMap(({ calls }) => calls)),
})

/** Each fault comes with the reason that a run gives if it ends on it. */
const STATUSES = { 429: "rate_limit", 500: "server_error", 503: "overloaded", 401: "auth", 400: "rejected" }
const BREAKS = {
  close: ["stream_cut"],
  reset: ["connection"],
  stall: ["timeout"],
  error: ["overloaded", "server_error"],
}
const ENDINGS = { cap: "output_limit", refusal: "refusal" }
const keyOf = (table) => fc.constantFrom(...Object.keys(table))

const fault = fc.oneof(
  keyOf(STATUSES).map((status) => ({
    status: Number(status),
    headers: { "retry-after": "0" },
    reasons: [STATUSES[status]],
  })),
  fc.tuple(step, keyOf(BREAKS)).map(([reply, how]) => ({ ...reply, fault: how, reasons: BREAKS[how] })),
  fc.tuple(step, keyOf(ENDINGS)).map(([reply, ending]) => ({ ...reply, ending, reasons: [ENDINGS[ending]] })),
  fc.constantFrom(
    { reasons: ["empty_reply"] },
    { body: "data: {\n\n", reasons: ["stream_cut"] },
    { body: "<html>", reasons: ["config"] },
  ),
)

const HOOKS = {
  pre_tool_call: [{ command: `bash -c '${noted("cat > /dev/null")}'` }],
  post_tool_call: [{ command: `bash -c '${noted("exec sleep 60")}'`, matcher: "write_file", timeout: 0.05 }],
  on_session_end: [{ command: `bash -c '${noted("exit 1")}'` }],
}

const scenario = fc.record({
  api_mode: fc.constantFrom(...DIALECTS),
  replies: fc.array(fc.oneof({ weight: 3, arbitrary: step }, fault), { maxLength: 5 }),
  hooks: fc.constantFrom({}, {}, HOOKS),
  subAgentStep: step,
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
  async ({ api_mode, replies, hooks, subAgentStep, flags, signals }) => {
    const served = []
    const script = ({ tools, results }) => {
      if (tools.length === 0) return { text: "A summary." }
      if (!tools.includes("delegate_task")) return results.length ? DONE : subAgentStep
      served.push(replies[served.length] ?? DONE)
      return served.at(-1)
    }
    const mayStall = replies.some((reply) => reply.fault === "stall")
    const agent = { api_max_retries: 1, stall_timeout_seconds: mayStall ? 0.3 : 30 }
    const t = await setUp(script, { config: { model: { api_mode }, agent, hooks } })
    const started = t.startChat([...flags, "-t", "+delegation", "--accept-hooks"])
    // Only a signal during Node's own boot may go without a result.
    await until(() => started.output.stdout)
    for (const { name, afterMs } of signals)
      await Promise.race([started.done, sleep(afterMs).then(() => started.child.kill(name))])
    const ended = await started.done

    if (ended.signal !== "SIGKILL") {
      const run = readStream(ended)
      const last = served.at(-1)
      const possible = [
        // Only the script's last reply is a proper answer.
        ...(last === DONE ? ["done"] : (last?.reasons ?? [])),
        ...signals.map(({ name }) => name.toLowerCase()),
        ...(flags.includes("--max-turns=3") && run.result.turns >= 3 ? ["turns"] : []),
        ...(flags.includes("--run-budget=0.4") ? ["time"] : []),
        ...(mayStall ? ["timeout"] : []),
      ]
      expect(possible, run.result.error).toContain(run.result.failure?.reason ?? "done")
      if (run.code === 0) expect(run.result.text).toBe("Finished.")
    }
    const pids = t.has("../pids") ? t.read("../pids").trim().split("\n").map(Number) : []
    if (ended.signal === "SIGKILL") await until(() => !pids.some(isAlive))
    expect(pids.filter(isAlive)).toEqual([])

    const { session_id } = JSON.parse(ended.stdout.split("\n")[0])
    if (!t.has(`${t.hermesHome}/headless/sessions/${session_id}/1.jsonl`)) return
    const resumed = await t.chat([
      "--accept-hooks",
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
