import { expect, test } from "vitest"
import { DONE, setUp } from "../support/harness.ts"

test.each([
  [[], "no query"],
  [["-q", "\n"], "blank"],
  [["-q", "a", "--query-file", "q"], "query once"],
  [["-q", "a", "--tui"], "--tui"],
  [["-q", "a", "--max-turn", "3"], "Did you mean --max-turns?"],
  [["-q", "a", "--max-turns", "1.5"], "--max-turns must be a whole number"],
  [["-q", "a", "--run-budget", "0"], "--run-budget must be a number above 0"],
  [["-q", "a", "--sandbox", "yes"], "--sandbox must be"],
  [["-q", "a", "--reasoning", "hard"], "--reasoning must be"],
  [["-q", "a", "--verify", ""], "--verify needs a value"],
  [["-q", "a", "--model", "--yolo"], "--model needs a value"],
  [["-q", "a", "--set", "agent.max_turn=3"], "agent.max_turn is not a config key"],
  [["-q", "a", "--set", "nonsense"], "KEY=VALUE"],
  [["-q", "a", "--set", "agent.verify="], "agent.verify needs a value"],
  [["-q", "a", "--config", "absent.yaml"], "Can't read absent.yaml"],
  [["-q", "a", "--in", "nowhere"], "no folder nowhere"],
  [["-q", "a", "--attach", "binary"], "neither UTF-8 text nor"],
  [["-q", "a", "--attach", "/dev/zero"], "over the limit of 16 MiB"],
  [["-q", "a", "--output-schema", "q"], "not a usable JSON Schema"],
  [["-q", "a", "--replay", "q"], "not a recording"],
  [["-q", "a", "stray"], 'Unexpected argument "stray"'],
  [["--query-file", "utf16"], "not UTF-8"],
  [["--query-file", "-", "--attach", "-"], "Only one input"],
])("chat %j is a usage error", async (args, message) => {
  const t = await setUp([DONE], {
    files: { q: "hi", binary: Buffer.from([1, 0, 2]), utf16: Buffer.from("\ufeffhi", "utf16le") },
  })
  expect(await t.hermes(["chat", "--format", "stream-json", ...args])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  })
  expect(t.requests).toEqual([])
})

test("the query arrives as typed, with flags on either side of the command", async () => {
  const query = "--help\n-x 'y' = é "
  const t = await setUp([DONE], { files: { q: `\ufeff${query.replace("\n", "\r\n")}` } })
  for (const args of [
    ["-m", "chat", "chat", "-Qq", query],
    ["chat", `--query=${query}`, "-Q"],
    ["-z", query],
    ["chat", "-Q", "--query-file", "q"],
  ]) {
    expect(await t.hermes(args)).toMatchObject({ code: 0, stdout: "Finished.\n" })
    expect(t.requests.at(-1).body.messages[1].content).toBe(query)
  }
  expect(t.requests[0].body.model).toBe("chat")
})

test("help, the version and completions are plain text on stdout", async () => {
  const t = await setUp([DONE])
  const outputOf = async (...args) => (await t.hermes(args)).stdout
  expect(await outputOf("--version")).toMatch(/^hermes-headless \d+\.\d+\.\d+\n$/)
  expect(await outputOf("--help")).toMatch(/doctor.*Examples:.*75 requeue/s)
  expect(await outputOf("chat", "-q", "x", "--help")).toMatch(/-q, --query TEXT +The task, taken literally\n/)
  expect(await outputOf("kanban", "--help")).toContain("show ID")
  expect(await outputOf("sessions", "prune", "-h")).toContain("--older-than AGE")
  expect(await t.hermes(["sesions"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean sessions?"),
  })
  const complete = async (line) => {
    const script = `eval "$("$HERMES" completions bash)"; COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _hermes; echo "\${COMPREPLY[@]}"`
    return (await t.bash(script)).stdout.trim()
  }
  expect(await complete("hermes chat --ver")).toBe("--verbose --verify")
  expect(await complete("hermes -p x kanban un")).toBe("unblock")
  expect(await complete("hermes kanban dispatch --un")).toBe("--until-idle")
})

test("upstream's spellings work, and its other commands are named as such", async () => {
  const t = await setUp([DONE], { files: { "sub/file": "" } })
  await t.hermes(["--oneshot", "first"], { env: { HERMES_INFERENCE_MODEL: "from-env" } })
  expect(t.requests[0].body.model).toBe("from-env")
  const resumed = await t.chat(["-c", "first", "--no-restore-cwd"], { cwd: `${t.cwd}/sub` })
  expect(resumed.events[0].cwd).toBe(`${t.cwd}/sub`)
  expect(t.requests[1].body.messages[1].content).toBe("first")
  expect((await t.hermes(["gateway", "run"])).stderr).toContain('"hermes gateway" is a command of Hermes Agent')
})
