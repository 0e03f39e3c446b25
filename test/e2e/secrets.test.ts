import { expect, test } from "vitest"
import { call, DONE, KEY, setUp, shell } from "../support/harness.ts"

const TOKEN = "tok-90ab12cd34ef56"

test("children get neither provider keys nor the home's .env, unless passed through", async () => {
  const t = await setUp(
    [shell('echo "${TEST_KEY-no} ${GROQ_API_KEY-no} ${COPY-no} ${FROM_HOME-no} $PASSED ${#CI_TOKEN}"'), DONE],
    {
      config: { terminal: { env_passthrough: ["PASSED"] } },
      homeFiles: { ".env": "FROM_HOME=1\nPASSED=yes\n" },
    },
  )
  const run = await t.chat([], { env: { GROQ_API_KEY: "gk-0123456789", COPY: KEY, CI_TOKEN: TOKEN } })
  expect(run.tools[0].output).toBe("no no no no yes 18\n")
})

test("a secret is masked wherever it turns up, however it is split", async () => {
  const t = await setUp(
    [
      shell(`head -c 9 key; sleep 0.05; tail -c +10 key; seq 30000; cat key`),
      { thought: `I saw ${KEY}`, ...call("search_files", { pattern: "pk-" }) },
      { text: ["A ", KEY.slice(0, 3), KEY.slice(3), "!"] },
    ],
    { files: { key: KEY } },
  )
  const run = await t.chat(["--attach", "key", "--record", "../tape", "--checkpoints", "-v"])
  expect([run.text, run.tools[1].output]).toEqual(["A [masked:TEST_KEY]!", "key:1:[masked:TEST_KEY]"])
  for (const place of [run.stdout, run.stderr, t.requests[1].text, t.stored(), t.read("../tape")])
    expect(place).not.toContain(KEY.slice(0, 9))
  expect(t.requests[2].text).toContain(`I saw ${KEY}`)
})

test("a provider's error that quotes the key is masked", async () => {
  const run = await (await setUp([{ status: 401, body: { error: { message: `Bad key ${KEY}` } } }])).chat()
  expect(run.result.error).toContain("Bad key [masked:TEST_KEY]")
  expect(run.stderr).not.toContain(KEY)
})

test("a mask is never written in place of the value", async () => {
  const mask = "[masked:CI_TOKEN]"
  const t = await setUp(
    [
      call("write_file", { path: "settings", content: `token=${mask}\ndebug=1\n` }),
      call("write_file", { path: "other", content: mask }),
      shell(`echo '${mask}' > settings`),
      DONE,
    ],
    { files: { settings: `token=${TOKEN}\n` } },
  )
  const run = await t.chat([], { env: { CI_TOKEN: TOKEN } })
  expect([run.tools.map(({ is_error }) => is_error), t.read("settings"), t.has("other")]).toEqual([
    [false, true, true],
    `token=${TOKEN}\ndebug=1\n`,
    false,
  ])
})
