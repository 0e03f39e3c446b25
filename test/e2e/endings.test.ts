import { expect, test } from "vitest"
import { call, DONE, HERMES, isAlive, readStream, STUBBORN, setUp, shell, until, WORKER } from "../support/harness.ts"

test.each([
  [{ status: 429 }, "75 RateLimited rate_limit"],
  [{ status: 500, body: "<h1>Oops</h1>" }, "75 RateLimited server_error"],
  [{ status: 408 }, "75 RateLimited timeout"],
  [{ status: 402 }, "75 RateLimited billing"],
  [{ text: "a", fault: "reset" }, "75 RateLimited connection"],
  [{ text: "a", fault: "stall" }, "75 RateLimited timeout"],
  [{ status: 403 }, "1 InitFailed auth"],
  [{ status: 404 }, "1 InitFailed model"],
  [{ status: 422 }, "1 Partial rejected"],
  [{ body: "<!doctype html><form>Sign in</form>" }, "1 InitFailed config"],
  [{ body: "" }, "1 Partial stream_cut"],
  [{ text: " \n" }, "1 Partial empty_reply"],
  [call("give_up", { reason: "no access" }), "1 Partial gave_up"],
])("%j ends a worker as %s", async (reply, ending) => {
  const t = await setUp([reply], { config: { agent: { stall_timeout_seconds: reply.fault === "stall" ? 0.5 : 60 } } })
  expect((await t.chat([], { env: WORKER })).ending).toBe(ending)
})

test("only a worker or --tempfail gets 75", async () => {
  const t = await setUp([DONE])
  t.provider.close()
  expect((await t.chat()).ending).toBe("1 RateLimited connection")
  expect((await t.chat(["--tempfail"])).ending).toBe("75 RateLimited connection")
})

test("once the model has replied, a failure no longer promises that nothing ran", async () => {
  const run = await (await setUp([{ text: "Begun.", ...shell("true") }, { status: 401 }])).chat()
  expect(run.ending).toBe("1 Partial auth")
  expect(run.result).toMatchObject({ text: "Begun.", tokens: { total: 25 } })
})

test("a retry says how much text to discard, and the failed attempt's calls are not run", async () => {
  const t = await setUp([{ text: "🚀 no", ...shell("touch ran"), fault: "close" }, DONE], {
    config: { agent: { api_max_retries: 1 } },
  })
  const run = await t.chat()
  expect(run.of("retry")).toMatchObject([{ discard_chars: 4, attempt: 1, reason: "stream_cut" }])
  expect(run.result.text).toBe("Finished.")
  expect(run.tools).toEqual([])
  expect(t.has("ran")).toBe(false)
})

test("a call cut by the token cap is asked for again in smaller pieces, twice", async () => {
  const cut = { ...shell("touch ran"), ending: "cap" } as const
  const t = await setUp([cut, cut, DONE, cut])
  expect((await t.chat()).result).toMatchObject({ exit_code: 0, turns: 1 })
  expect(t.requests[1].text).toContain("smaller pieces")
  expect((await t.chat()).ending).toBe("1 Partial output_limit")
  expect(t.requests).toHaveLength(6)
  expect(t.has("ran")).toBe(false)
})

test.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s in a retry's wait ends the run", async (signal) => {
  const t = await setUp([{ status: 429, headers: { "retry-after": "59" } }], {
    config: { agent: { api_max_retries: 3 } },
  })
  const started = t.startChat()
  await until(() => started.output.stdout.includes('"retry"'))
  started.child.kill(signal)
  expect((await started.finished()).ending).toBe(`130 Interrupted ${signal.toLowerCase()}`)
})

test("repeated signals in a tool keep its output and leave nothing running, even outside its group", async () => {
  const t = await setUp([
    { calls: [...shell(`echo begun; set -m; ${STUBBORN} & wait`).calls, ...shell("touch later").calls] },
  ])
  const started = t.startChat()
  const pid = await t.stubbornPid()
  for (const signal of ["SIGINT", "SIGTERM", "SIGINT"]) started.child.kill(signal)
  const run = await started.finished()
  expect(run.ending).toMatch(/^130 Interrupted/)
  expect(isAlive(pid)).toBe(false)
  expect(t.has("later")).toBe(false)
  expect(run.tools).toMatchObject([{ is_error: true, output: expect.stringMatching(/^begun\n.*\[interrupted\]$/s) }])
})

test.runIf(process.platform === "linux")("not even SIGKILL leaves a daemonized child running", async () => {
  const t = await setUp([shell(`setsid ${STUBBORN} &`), { fault: "stall" }])
  const started = t.startChat()
  const pid = await t.stubbornPid()
  expect(isAlive(pid)).toBe(true)
  started.child.kill("SIGKILL")
  await until(() => !isAlive(pid))
})

test("a signal while stdin is being read gives a result", async () => {
  const t = await setUp([DONE])
  const started = t.start(["chat", "--query-file", "-", "--format", "stream-json"])
  // More than a pipe holds, so the write completes only once the run is reading.
  await new Promise((written) => started.child.stdin.write("x".repeat(2 ** 21), written))
  started.child.kill("SIGTERM")
  expect(readStream(await started.done).ending).toBe("130 Interrupted sigterm")
  expect(t.requests).toEqual([])
})

test("a signal ends the run and stores it even if nobody reads", async () => {
  const t = await setUp([{ text: "x".repeat(2 ** 21), fault: "stall" }])
  const started = t.startChat()
  started.child.stdout.pause()
  await until(() => started.child.stdout.readableLength >= started.child.stdout.readableHighWaterMark)
  started.child.kill("SIGINT")
  await until(() => started.child.exitCode === 130)
  expect(await t.json(["sessions"])).toMatchObject([{ exit_code: 130 }])
})

test("a run that could run no command doesn't start, unless it has no use for one", async () => {
  const t = await setUp([DONE])
  const env = { TMPDIR: `${t.root}/missing` }
  expect((await t.chat([], { env })).ending).toBe("1 InitFailed config")
  expect(await t.hermes(["doctor"], { env })).toMatchObject({ code: 1, stdout: expect.stringContaining("Set TMPDIR") })
  expect((await t.chat(["-t", "file"], { env })).ending).toBe("0")
})

test("a deleted working folder gives a result", async () => {
  const t = await setUp([DONE])
  const run = readStream(await t.bash(`mkdir gone; cd gone; rmdir ../gone; ${HERMES} chat -q go --format stream-json`))
  expect(run.ending).toBe("1 InitFailed config")
  expect(run.result.error).toContain("deleted folder")
})
