import * as fs from "node:fs"
import { expect, test } from "vitest"
import { DONE, HERMES, isAlive, readStream, STUBBORN, setUp, shell, until } from "../support/harness.ts"

const CHAT = [HERMES, "chat", "-q", "go", "--format", "stream-json"]
const AS_PID_1 = ["--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc", ...CHAT]

test("as PID 1, orphans are reaped", async () => {
  const t = await setUp([
    shell("sleep 600 & echo $! > orphan"),
    shell("kill $(cat orphan); while kill -0 $(cat orphan) 2>/dev/null; do sleep 0.05; done", { timeout: 30 }),
    DONE,
  ])
  expect(readStream(await t.launch("unshare", AS_PID_1).done).tools[1].is_error).toBe(false)
})

test("as PID 1, stdin, signals and the exit status get through", async () => {
  const t = await setUp([shell("touch begun; sleep 600")])
  const { child, done } = t.launch("unshare", [...AS_PID_1, "--attach", "-"], { input: "from stdin" })
  await until(() => t.has("begun"))
  process.kill(Number(fs.readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8")), "SIGTERM")
  expect(readStream(await done).ending).toBe("130 Interrupted sigterm")
  expect(t.requests[0].text).toContain("from stdin")
})

test("without /proc, a command that times out is still ended", async () => {
  const t = await setUp([shell(STUBBORN, { timeout: 2 }), DONE])
  const masked = ["--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh", ...CHAT]
  expect(readStream(await t.launch("unshare", masked).done).ending).toBe("0")
  expect(isAlive(await t.stubbornPid())).toBe(false)
})

test("a user with no home runs", async () => {
  const t = await setUp([shell("echo ran"), DONE])
  const env = { HOME: undefined, HERMES_HOME: t.hermesHome }
  const run = readStream(await t.launch("unshare", ["--map-user=54321", ...CHAT], { env }).done)
  expect(run.tools[0].output).toBe("ran\n")
})
