import { expect, test } from "vitest"
import { call, DONE, isAlive, KEY, STUBBORN, setUp, shell } from "../support/harness.ts"

const ACCEPT = ["--accept-hooks"]
const sh = (script, more = {}) => ({ command: `sh -c '${script}'`, ...more })
const says = (answer) => ({ command: `echo '${JSON.stringify(answer)}'` })
const LOG = sh("cat >> ../log; echo >> ../log")
const logOf = (t) => t.read("../log").trim().split("\n").map(JSON.parse)
const write = call("write_file", { path: "a", content: "text" })

test("each event gets upstream's payload, and a gate's own calls reach no hook", async () => {
  const events = ["on_session_start", "pre_llm_call", "pre_tool_call", "post_tool_call", "pre_verify", "on_session_end"]
  const hooks = Object.fromEntries(events.map((event) => [event, [LOG]]))
  const t = await setUp([call("write_file", { file_path: "a", content: "text" }), DONE], { config: { hooks } })
  const run = await t.chat([...ACCEPT, "--verify", "true"])
  const log = logOf(t)
  expect(log.map((each) => each.hook_event_name)).toEqual(events)
  expect(log[2]).toMatchObject({ tool_name: "write_file", tool_input: { path: "a" }, session_id: run.id, cwd: t.cwd })
  expect(log[3].extra).toMatchObject({ status: "ok", result: expect.stringContaining("Wrote") })
  expect(log[5].extra).toMatchObject({ completed: true, interrupted: false })
})

test("a guard blocks by its answer, and whenever it goes wrong", async () => {
  const guards = {
    terminal: says({ action: "block", message: "Not today." }),
    write_file: sh("echo broke >&2; exit 3"),
    read_file: { command: "no-such-program" },
    patch: sh("sleep 60", { timeout: 0.05 }),
    search_files: { command: "yes flood" },
  }
  const calls = [
    shell("touch a"),
    write,
    call("read_file", { path: "." }),
    call("patch", { path: "a", old_string: "a", new_string: "b" }),
    call("search_files", { pattern: "a" }),
  ]
  const pre_tool_call = Object.entries(guards).map(([matcher, hook]) => ({ ...hook, matcher }))
  const t = await setUp([...calls, DONE], { config: { hooks: { pre_tool_call, post_tool_call: [LOG] } } })
  const run = await t.chat(ACCEPT)
  expect(run.tools.map(({ output }) => output).join()).toMatch(
    /Not today.*exited with 3: broke.*Could not start.*no answer.*1 MiB/s,
  )
  expect(run.result.denials.map(({ rule }) => rule)).toEqual(Array(5).fill("hook"))
  expect(logOf(t).map(({ extra }) => extra.status)).toEqual(Array(5).fill("blocked"))
  expect(t.has("a")).toBe(false)
})

test("without consent a guard stops the run, and another hook is left out with a warning", async () => {
  const guard = sh("touch ../guarded")
  const t = await setUp(({ results }) => (results.length ? DONE : write), {
    config: { hooks: { pre_tool_call: [guard], pre_llm_call: [LOG] } },
  })
  expect((await t.chat()).ending).toBe("1 InitFailed config")
  expect((await t.hermes(["doctor"])).code).toBe(1)
  t.write({
    "../home/.hermes/shell-hooks-allowlist.json": JSON.stringify({ approvals: [{ event: "pre_tool_call", ...guard }] }),
  })
  expect((await t.chat()).stderr).toMatch(/pre_llm_call hook .* no consent/)
  expect(["../guarded", "../log"].filter(t.has)).toEqual(["../guarded"])
  expect((await t.hermes(["doctor"])).stdout).toMatch(/hooks +pre_tool_call: sh -c/)
})

test.each([
  [{ PreToolUse: [LOG] }],
  [{ pre_tool_call: ["guard.sh"] }],
  [{ pre_tool_call: [{ ...LOG, matcher: "(" }] }],
  [{ pre_tool_call: [{ command: "sh 'open" }] }],
])("the hooks %j would guard nothing, so the run doesn't start", async (hooks) =>
  expect((await (await setUp([DONE], { config: { hooks } })).chat(ACCEPT)).ending).toBe("1 InitFailed config"),
)

test("context reaches the model masked, and a hook gets no provider key", async () => {
  const hooks = {
    pre_llm_call: [says({ context: `BEFORE ${KEY}` }), sh("env > ../env")],
    post_tool_call: [says({ context: "AFTER" }), LOG],
  }
  const t = await setUp([shell("echo printed; exit 1"), DONE], { config: { hooks } })
  await t.chat(ACCEPT)
  expect(t.requests[0].text).toContain("BEFORE [masked:")
  expect(t.requests[1].results).toEqual(["printed\n[exit 1]\nAFTER"])
  expect(logOf(t)[0].extra).toMatchObject({ status: "error", result: expect.stringContaining("[exit 1]") })
  expect(t.read("../env")).not.toContain(KEY)
})

test("pre_verify keeps an agent that has edited at work, and in the end is red", async () => {
  const config = { hooks: { pre_verify: [says({ action: "continue", message: "Run the linter." })] } }
  expect((await (await setUp([DONE], { config })).chat(ACCEPT)).ending).toBe("0")
  const t = await setUp([write, DONE], { config })
  expect((await t.chat(ACCEPT)).ending).toBe("1 Partial verify")
  expect(t.requests[2].text).toContain("Run the linter.")
})

test("a hook ends with the run, and on_session_end hears of the signal", async () => {
  const t = await setUp([write], {
    files: { guard: STUBBORN },
    config: { hooks: { pre_tool_call: [{ command: "sh guard" }], on_session_end: [LOG] } },
  })
  const started = t.startChat(ACCEPT)
  const pid = await t.stubbornPid()
  started.child.kill("SIGINT")
  expect((await started.finished()).ending).toBe("130 Interrupted sigint")
  expect(isAlive(pid)).toBe(false)
  expect(logOf(t)[0].extra).toMatchObject({ completed: false, interrupted: true })
})
