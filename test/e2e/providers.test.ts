import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, KEY, provide, readStream, setUp, shell } from "../support/harness.ts"
import { sse } from "../support/wire.ts"

const NO_CONFIG = "--ignore-user-config"

test.each([
  ["OPENROUTER", "/v1/chat/completions", "authorization"],
  ["ANTHROPIC", "/v1/messages", "x-api-key"],
  ["OPENAI", "/v1/responses", "authorization"],
  ...["NOUS", "GEMINI", "DEEPSEEK", "XAI", "GROQ", "MISTRAL"].map((vendor) => [
    vendor,
    "/v1/chat/completions",
    "authorization",
  ]),
])("%s_API_KEY is all the set-up there is", async (vendor, url, header) => {
  const t = await setUp([DONE])
  const run = await t.chat([NO_CONFIG], { env: { [`${vendor}_API_KEY`]: KEY, [`${vendor}_BASE_URL`]: t.provider.url } })
  expect(run.ending).toBe("0")
  expect(run.events[0].provider).toBe(vendor.toLowerCase())
  expect(run.result.cost_usd > 0).toBe(vendor !== "NOUS")
  expect(t.requests).toMatchObject([
    { url, headers: { [header]: expect.stringContaining(KEY) }, body: { model: run.events[0].model } },
  ])
})

test("a local server needs no key, and is asked for its model if none is named", async () => {
  const t = await setUp([DONE])
  const run = await t.chat(["--provider", "ollama", "--base-url", t.provider.url], { env: { OLLAMA_API_KEY: KEY } })
  expect(run.events[0].model).toBe("listed-model")
  expect(t.requests[0].headers.authorization).toBe(undefined)
})

test("providers and custom_providers from an upstream config are used by name", async () => {
  const t = await setUp([DONE])
  t.configure("http://127.0.0.1:9", {
    providers: {
      work: {
        api: `${t.provider.url}?v=1`,
        api_key: "${WORK}",
        default_model: "w",
        extra_headers: { "x-team": 7 },
        extra_body: { seed: 1 },
      },
    },
    custom_providers: [{ name: "My Box", base_url: t.provider.url, model: "b" }],
  })
  await t.chat(["--provider", "work"], { env: { WORK: "work-key" } })
  await t.chat(["--provider", "custom:my-box"])
  expect(t.requests).toMatchObject([
    {
      url: "/v1/chat/completions?v=1",
      headers: { authorization: "Bearer work-key", "x-team": "7" },
      body: { model: "w", seed: 1 },
    },
    { body: { model: "b" } },
  ])
  expect(t.requests[1].headers.authorization).toBeUndefined()
  expect((await t.chat(["--provider", "work"])).result.error).toContain("WORK is not set")
})

test("each provider gets another's history in the form that it demands", async () => {
  const t = await setUp([shell("true"), { status: 500 }])
  const { id } = await t.chat()
  const historyAt = async (provider, ...more) => {
    const other = await provide([{ status: 500 }])
    await t.chat(["-r", id, "--provider", provider, "--base-url", other.url, ...more], {
      env: { [`${provider.toUpperCase()}_API_KEY`]: KEY },
    })
    return other.requests[0].body.messages
  }
  const mistral = await historyAt("mistral")
  expect(mistral.map(({ role }) => role).join(" ")).toBe("system user assistant tool assistant user")
  expect(mistral[3].tool_call_id).toEqual(expect.stringMatching(/^\w{9}$/))
  expect((await historyAt("deepseek"))[2].reasoning_content).toBe("")
  expect((await historyAt("gemini"))[2].tool_calls[0].extra_content.google.thought_signature).toBe(
    "skip_thought_signature_validator",
  )
  expect((await historyAt("openrouter", "-m", "anthropic/claude-x")).at(-1).content[0].cache_control).toEqual({
    type: "ephemeral",
  })
})

test("a reported cost is summed, and ids that repeat or are missing are replaced", async () => {
  const reply = (id) => ({
    body: sse({
      choices: [
        {
          delta: { tool_calls: [{ id, function: { name: "terminal", arguments: { command: "true" } } }] },
          finish_reason: "stop",
        },
      ],
      usage: { prompt_tokens: 1, cost: 0.25 },
    }),
  })
  const t = await setUp([reply("same"), reply("same"), reply(undefined)])
  const run = await t.chat(["--max-turns", "4"])
  expect(run.ending).toBe("1 BudgetExceeded turns")
  expect(run.result.cost_usd).toBe(1)
  expect(new Set(run.tools.map((each) => each.tool_call_id)).size).toBe(4)
})

test("a redirect is followed within the origin, and never to another", async () => {
  const elsewhere = await provide([DONE])
  const redirect = (location) => ({ status: 307, headers: { location } })
  const t = await setUp([redirect("/v2/chat/completions"), DONE, redirect(`${elsewhere.url}/chat/completions`)])
  expect((await t.chat()).ending).toBe("0")
  expect((await t.chat()).ending).toBe("1 InitFailed config")
  expect(elsewhere.stats.connections).toBe(0)
})

test("HTTP_PROXY works from the home's .env, and NO_PROXY exempts a host", async () => {
  const proxy = await provide([shell("echo ${HTTP_PROXY-unset}"), DONE])
  const t = await setUp([DONE], { homeFiles: { ".env": `HTTP_PROXY=http://127.0.0.1:${proxy.port}\n` } })
  expect((await t.chat()).tools[0].output).toBe("unset\n")
  expect(proxy.requests.map(({ url }) => url)).toEqual(Array(2).fill(`${t.provider.url}/chat/completions`))
  expect(proxy.stats.connections).toBe(1)
  expect(t.requests).toEqual([])
  await t.chat([], { env: { NO_PROXY: "127.0.0.1" } })
  expect(t.requests).toHaveLength(1)
})

test("a recording replays with no provider, and fails when it runs out", async () => {
  const t = await setUp([call("write_file", { path: "out", content: "1" }), DONE])
  await t.chat(["--record", "tapes/a.jsonl"])
  for (const path of [t.hermesHome, join(t.cwd, "out")]) fs.rmSync(path, { recursive: true })
  expect((await t.chat(["--replay", "tapes/a.jsonl"])).result).toMatchObject({
    exit_code: 0,
    replayed: true,
    text: "Finished.",
  })
  expect(t.read("out")).toBe("1")
  expect(t.requests.length).toBe(2)
  expect((await t.chat(["--replay", "tapes/a.jsonl", "--verify", "false"])).ending).toBe("1 Partial replay")
})

test("the README's example replays in this repository without an error", async () => {
  const t = await setUp([DONE])
  const args = [
    "chat",
    "-q",
    "Summarize this repository",
    "--format",
    "stream-json",
    "--replay",
    "examples/summarize.jsonl",
    NO_CONFIG,
  ]
  const run = readStream(await t.hermes(args, { cwd: resolve(import.meta.dirname, "../..") }))
  expect(run.ending).toBe("0")
  expect(run.tools.map(({ is_error }) => is_error)).toEqual([false, false])
  expect(t.requests).toEqual([])
})

test("a model that invents a result after its written call is stopped, and the call runs", async () => {
  const written = `<tool_call>{"name":"terminal","arguments":{"command":"echo real"}}</tool_call>`
  const t = await setUp([{ text: [written, ...Array(4000).fill("It printed something. ")], fault: "stall" }, DONE])
  const run = await t.chat()
  expect(run.tools.map(({ output }) => output)).toEqual(["real\n"])
  expect(t.requests[1].text).not.toContain("It printed")
})
