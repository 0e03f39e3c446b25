import { join } from "node:path"
import { expect, test } from "vitest"
import { DONE, KEY, setUp, writeFiles } from "../support/harness.ts"

const BROKEN = [
  [{ "config.yaml": `model:\n  api_key: ${KEY}\n oops: [\n` }, [], "config", /config\.yaml, line 3/],
  [{ "config.yaml": "agent:\n  max_turns: lots\n" }, [], "config", /agent\.max_turns must be a whole number/],
  [{ "config.yaml": "agent:\n  Max-Turns: 3\n" }, [], "config", /write "agent.Max-Turns" as agent.max_turns/],
  [{ "config.yaml": "model: [a]\n" }, [], "config", /model must be a map/],
  [{ "config.yaml": Buffer.from("\ufeffmodel: a", "utf16le") }, [], "config", /config\.yaml: it is not UTF-8/],
  [{ "config.yaml": "model:\n  provider: openai-codex\n" }, [], "credentials", /OAuth/],
  [{ "config.yaml": "" }, [], "credentials", /OPENROUTER_API_KEY/],
  [{ ".env": "TEST_KEY=\n" }, [], "credentials", /TEST_KEY is not set/],
  [{}, ["--provider", "nonesuch"], "config", /Unknown provider/],
  [{}, ["--set", "terminal.backend=docker"], "config", /--sandbox/],
  [{}, ["--cost-budget", "1"], "config", /model\.pricing/],
  [{}, ["--set", "agent.output_schema=none.json"], "config", /none\.json/],
  [{}, ["--worktree"], "worktree", /not in a git repository/],
  [{}, ["-r", "absent"], "session", /no session "absent"/],
  [{}, ["-s", "absent"], "skill", /absent/],
  [{}, ["--set", "mcp_servers.x.command=false"], "mcp", /"x" did not start/],
]

test.each(BROKEN)("doctor and a run agree on %j %j", async (homeFiles, args, reason, message) => {
  const t = await setUp([DONE], { homeFiles })
  const [run, doctor] = await Promise.all([t.chat(args), t.hermes(["doctor", ...args])])
  expect([run.ending, run.result.error, t.requests]).toEqual([
    `1 InitFailed ${reason}`,
    expect.stringMatching(message),
    [],
  ])
  expect([doctor.code, doctor.stdout]).toEqual([1, expect.stringContaining(run.result.error)])
  expect(run.stdout + doctor.stdout).not.toContain(KEY)
})

test("doctor fails on a worktree_root that can't be made", async () => {
  const t = await setUp([DONE], { git: true, files: { a: "" } })
  const doctor = await t.hermes(["doctor", "-w", "--set", "worktree_root=/dev/null/x"])
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining("worktree_root can't be used") })
})

test("doctor lists unused keys, and calls the provider only with --live", async () => {
  const t = await setUp([DONE, { status: 401 }], { config: { display: { skin: "x" }, agent: { verbose: true } } })
  const { ok, checks } = await t.json(["doctor"])
  expect([ok, checks[0].detail, t.requests]).toEqual([true, expect.stringContaining("display, agent.verbose"), []])
  expect([(await t.hermes(["doctor", "--live"])).code, (await t.hermes(["doctor", "--live"])).code]).toEqual([0, 1])
})

test("a flag beats the file, the file the environment, and the home's .env the process", async () => {
  const t = await setUp([DONE], {
    homeFiles: { ".env": '\ufeff# note\r\n  \r\nstray words\r\nexport TEST_KEY = "from-home" # why\r\n' },
    files: { ".env": "TEST_KEY=from-project" },
  })
  await t.chat([], { env: { HERMES_INFERENCE_MODEL: "env" } })
  await t.chat(["-m", "flag"])
  expect(t.requests.map(({ body, headers }) => `${body.model} ${headers.authorization}`)).toEqual([
    "scripted Bearer from-home",
    "flag Bearer from-home",
  ])
})

test("config set keeps comments and short forms, and refuses a bad value", async () => {
  const t = await setUp([DONE])
  writeFiles(t.hermesHome, { "config.yaml": "# mine\nmodel: first # chosen\nagent:\n  # patient\n  max_turns: 5\n" })
  for (const pair of [
    ["agent.max_turns", "9"],
    ["model.provider", "groq"],
    ["model", "4.5"],
    ["approvals.deny", '["a *"]'],
  ])
    expect(await t.hermes(["config", "set", ...pair])).toMatchObject({ code: 0, stderr: "" })
  expect((await t.hermes(["config", "set", "agent.max_turns", "many"])).code).toBe(1)
  const text = t.read((await t.hermes(["config", "path"])).stdout.trim())
  expect(text).toMatch(/# mine.*# chosen.*# patient\n {2}max_turns: 9\n/s)
  expect(await t.json(["config"])).toEqual({
    model: { default: "4.5", provider: "groq" },
    agent: { max_turns: 9 },
    approvals: { deny: ["a *"] },
  })
  expect((await t.hermes(["config", "get", "absent.key"])).code).toBe(1)
})

test("config never prints a secret", async () => {
  const mcp_servers = {
    a: {
      url: "https://u:hidden1@h/?token=hidden2",
      args: ["--api-key", "hidden3"],
      headers: { Authorization: "hidden4" },
    },
  }
  const t = await setUp([DONE], { config: { model: { api_key: "hidden5" }, mcp_servers } })
  const set = await t.hermes(["config", "set", "GROQ_API_KEY", "hidden6 #'"])
  const shown = await Promise.all(
    [["show"], ["get", "model"], ["get", "model.api_key"], ["get", "GROQ_API_KEY"]].map((args) =>
      t.hermes(["config", ...args]),
    ),
  )
  for (const { code, stdout } of [set, ...shown])
    expect([code, stdout]).toEqual([0, expect.not.stringContaining("hidden")])
  expect([shown[0].stdout, t.read(join(t.hermesHome, ".env"))]).toEqual([
    expect.stringContaining("key_env: TEST_KEY"),
    `GROQ_API_KEY="hidden6 #'"\n`,
  ])
})

test("a project's config counts only when it is named, and config show says where a setting is from", async () => {
  const t = await setUp([DONE], { files: { ".hermes/config.yaml": "agent:\n  system_prompt: FROM_PROJECT\n" } })
  const named = ["--config", ".hermes/config.yaml"]
  await t.chat()
  await t.chat(named)
  expect(t.requests.map(({ text }) => text.includes("FROM_PROJECT"))).toEqual([false, true])
  const { stdout } = await t.hermes(["config", "show", ...named])
  expect(stdout).toContain(`system_prompt: FROM_PROJECT # ${t.cwd}/.hermes/config.yaml`)
  expect(stdout).toContain(`default: scripted # ${t.hermesHome}/config.yaml`)
})

test("a gate that would be lost stops a run, but not config show", async () => {
  const t = await setUp([DONE], { config: { agent: { verify: "${CHECK}" } } })
  expect((await t.chat()).ending).toBe("1 InitFailed config")
  expect(await t.hermes(["config"])).toMatchObject({ code: 0, stderr: expect.stringContaining("would not start") })
})

test("no bundled package's debug switch writes anything", async () => {
  const run = await (await setUp([DONE])).chat([], { env: { LOG_STREAM: "1", LOG_TOKENS: "1", DEBUG: "*" } })
  expect(run.stderr).toBe(`session_id: ${run.id}\n`)
})
