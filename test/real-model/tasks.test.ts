// A real model does real work through the built command. Start the server as docs/providers.md says, and name it in
// REAL_MODEL_URL if it is not at llama.cpp's usual address.
import { afterAll, beforeAll, expect, test } from "vitest"
import { readStream } from "../support/harness.ts"
import { makePlace } from "../support/place.ts"

const URL = process.env.REAL_MODEL_URL ?? "http://127.0.0.1:8080/v1"

// The prompt names the folder, so with one for all tasks the server reads the prompt only once.
const place = makePlace()
afterAll(place.remove)

beforeAll(async () => {
  const response = await fetch(`${URL}/models`).catch(() => undefined)
  if (!response?.ok) throw new Error(`No model is served at ${URL}. See "Run with no API key" in docs/providers.md.`)
})

const work = async (files: Record<string, string>, query: string, ...flags: Array<string>) => {
  place.write(files)
  const recipe = ["--provider", "llamacpp", "--base-url", URL, "--set", "agent.system_prompt=/no_think"]
  const limits = ["--set", "model.max_tokens=400", "--max-turns", "6", "--run-budget", "850"]
  const run = await place.hermes(["chat", "--format", "stream-json", "-q", query, ...recipe, ...limits, ...flags])
  return { ...place, ...readStream(run) }
}

test("it answers from a file that it has read", async () => {
  const { ending, result } = await work(
    { "service.ini": "[http]\nport = 6183\n" },
    "Read service.ini. Which port does it set?",
  )
  expect(ending).toBe("0")
  expect(result.text).toContain("6183")
})

test("it makes a file that passes a check", async () => {
  const { ending, read } = await work(
    {},
    "Write a file named VERSION that holds the text 3.9.2",
    "--verify",
    "grep -q 3.9.2 VERSION",
  )
  expect(ending).toBe("0")
  expect(read("VERSION").trim()).toBe("3.9.2")
})

test("a task that can't pass its check is not green", async () => {
  const { code, result } = await work({}, "Run the command date, and say what it printed.", "--verify", "exit 3")
  expect(code).toBe(1)
  expect(result.turns).toBeGreaterThan(0)
})
