import { describe, expect, test } from "vitest"
import { call, DONE, provide, setUp, shell } from "../support/harness.ts"
import { DIALECTS } from "../support/wire.ts"

const PNG = Buffer.from("89504e470d0a1a0a0000000d", "hex")

describe.each(DIALECTS)("%s", (api_mode) => {
  const setUpWith = (script, { config = {}, ...rest } = {}) =>
    setUp(script, { ...rest, config: { ...config, model: { api_mode, ...config.model } } })

  test.each([undefined, "whole"])("parallel calls, text and usage (fault: %s)", async (fault) => {
    const calls = ["a", "b"].flatMap((path) => call("read_file", { path }).calls)
    const t = await setUpWith(
      [
        { text: ["Both ", "é"], calls, fault, usage: { cached: 9 } },
        { ...DONE, fault },
      ],
      { files: { a: "1", b: "2" } },
    )
    const run = await t.chat()
    expect(run.text).toBe("Both éFinished.")
    expect(t.requests[1].results).toEqual(["1|1\n", "1|2\n"])
    expect(run.result.tokens).toEqual({ input: 40, output: 10, cache_read: 9, cache_write: 0, total: 59 })
  })

  test.each([
    [{ fault: "close" }, "1 Partial stream_cut"],
    [{ fault: "error" }, "1 RateLimited overloaded"],
    [{ ending: "refusal" }, "1 Partial refusal"],
    [{ ending: "cap" }, "1 Partial output_limit"],
  ])("%j runs no tool and ends as %s", async (how, ending) => {
    const t = await setUpWith([{ text: "so far", ...shell("touch ran"), ...how }])
    const run = await t.chat()
    expect(run.ending).toEqual(ending)
    expect(run.result.text).toBe("so far")
    expect(t.has("ran")).toBe(false)
  })

  test("each request only appends to the last, after a resume too", async () => {
    const t = await setUpWith((_, number) =>
      number < 5 ? { thought: `idea ${number}`, ...shell(`echo ${number}`) } : DONE,
    )
    await t.chat(["--resume", (await t.chat()).id])
    const bodies = t.requests.map(({ text }) =>
      text.replaceAll(',"cache_control":{"type":"ephemeral"}', "").slice(0, -2),
    )
    for (const [at, body] of bodies.slice(1).entries()) expect(body.startsWith(bodies[at])).toBe(true)
    expect(t.requests[6].text).toContain("idea 0")
    expect(t.requests[5].text.split("cache_control").length - 1).toBe(api_mode === "anthropic_messages" ? 3 : 0)
  })

  test("reasoning is dropped when another provider takes over", async () => {
    const spare = await provide([DONE])
    const fallback_providers = [{ provider: "custom", model: "spare", base_url: spare.url, api_mode }]
    const t = await setUpWith(
      [
        { thought: "private idea", ...shell("echo kept") },
        { text: "lost", fault: "error" },
      ],
      { config: { fallback_providers } },
    )
    const run = await t.chat()
    expect(run.ending).toBe("0")
    expect(run.of("fallback")).toMatchObject([{ model: "spare", discard_chars: 4 }])
    expect(t.requests[1].text.includes("private idea")).toBe(true)
    expect(spare.requests[0].text.includes("private idea")).toBe(false)
    expect(spare.requests[0].results).toEqual(["kept\n"])
    expect(JSON.stringify(spare.requests[0].headers)).toEqual(expect.not.stringContaining("pk-"))
  })

  test("an image and --reasoning reach the request", async () => {
    const t = await setUpWith([DONE], { files: { shot: PNG } })
    await t.chat(["--image", "shot", "--reasoning", "high"])
    expect(t.requests[0].text).toContain(PNG.toString("base64"))
    expect(t.requests[0].text).toMatch(/effort":"high"/)
  })

  test.each([
    ["before the window fills", 8000],
    ["when the provider refuses the history", 1_000_000],
  ])("a long turn is compacted %s, and resumes as compacted", async (_, context_length) => {
    let [steps, refusals] = [0, 0]
    const t = await setUpWith(
      ({ text, tools }) => {
        const usage = { input: Math.ceil(text.length / 4) }
        if (usage.input > 8000 && ++refusals) return { status: 400, body: { error: { message: "prompt is too long" } } }
        if (tools.length === 0) return { text: "The notes.", usage }
        return { ...(++steps <= 15 ? shell(`seq ${steps}000 ${steps}700`) : DONE), usage }
      },
      { config: { model: { context_length } } },
    )
    const run = await t.chat()
    expect(run.ending).toBe("0")
    expect(run.result.turns).toBe(16)
    expect(run.text).toBe("Finished.")
    expect(refusals > 0).toEqual(context_length > 8000)
    expect(run.of("compaction").length).toBeGreaterThan(0)
    const last = t.requests.at(-1)
    expect(last.text).toMatch(/Do the job\..*The notes\..*15700/s)
    await t.chat(["--continue"])
    expect(t.requests.at(-1).results).toEqual(last.results)
  })
})

test("a task that is too long by itself is an overflow, with no summary asked for", async () => {
  const t = await setUp([{ status: 400, body: { error: { code: "context_length_exceeded" } } }])
  expect((await t.chat()).ending).toBe("1 Partial context_overflow")
  expect(t.requests.length).toBe(1)
})
