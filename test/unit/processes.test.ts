import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { expect, onTestFinished, test, vi } from "vitest"
import { openOutputPipe } from "../../src/backend/output-pipe.ts"
import { localShells } from "../../src/backend/shell.ts"
import { checkShell } from "../../src/backend/shell-check.ts"
import { makeStarter } from "../../src/backend/starter.ts"
import { Cancellation, makeCancellation } from "../../src/domain/cancellation.ts"
import { cancelled } from "../../src/domain/failure.ts"
import { Host, makeHost } from "../../src/host/host.ts"
import { makeProcesses, Processes } from "../../src/host/processes.ts"
import { birthOf } from "../../src/host/survivors.ts"

const isLinux = process.platform === "linux"
const until = (condition) => Effect.promise(() => vi.waitUntil(condition, { timeout: 30_000, interval: 5 }))

const scratch = () => {
  const folder = fs.mkdtempSync(join(tmpdir(), "hermes-test-"))
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** Runs `work` with a session's processes, and a way to start commands in a folder of their own. */
const inSession = (work, { cwd = scratch(), ...more }: Record<string, string> = {}) => {
  const env = { PATH: process.env.PATH, TMPDIR: cwd, ...more }
  const cancellation = makeCancellation()
  return Effect.gen(function* () {
    const processes = yield* Processes
    const startJob = yield* makeStarter(localShells(processes, env), env)
    const start = (script: string) => {
      let output = ""
      const onOutput = (chunk) => {
        output += chunk
      }
      return Effect.map(startJob({ command: "bash", args: ["-c", script], cwd, role: "command", onOutput }), (job) => ({
        ...job,
        output: () => output,
      }))
    }
    const finish = (script: string) =>
      Effect.flatMap(start(script), (job) => Effect.map(job.exited, ({ code }) => ({ code, output: job.output() })))
    return yield* Effect.gen(() => work({ processes, start, finish, cancellation }))
  }).pipe(
    Effect.provideServiceEffect(Processes, makeProcesses),
    Effect.scoped,
    Effect.provideService(Host, makeHost(env, cwd)),
    Effect.provideService(Cancellation, cancellation),
    Effect.runPromise,
  )
}

const isAlive = (pid: number) => birthOf(pid) !== undefined

test("ending one command spares the others", () =>
  inSession(function* ({ start }) {
    const [first, second] = [yield* start("sleep 60"), yield* start("sleep 60")]
    yield* first.terminate()
    expect(isAlive(first.pid)).toBe(false)
    expect(isAlive(second.pid)).toBe(true)
  }))

test("after a signal, ending one command ends them all, so that grace periods don't add up", () =>
  inSession(function* ({ start, cancellation }) {
    const [first, second] = [yield* start("sleep 60"), yield* start("sleep 60")]
    cancellation.cancel(cancelled())
    yield* first.terminate()
    expect(isAlive(second.pid)).toBe(false)
  }))

test("a command is asked to end before it is killed", () =>
  inSession(function* ({ start }) {
    const job = yield* start("trap 'echo tidied; exit' TERM; echo ready; while :; do sleep 0.01; done 2>/dev/null")
    yield* until(job.output)
    yield* job.terminate(30_000)
    job.drain()
    expect(job.output()).toBe("ready\ntidied\n")
  }))

test.each(["sleep 60 &", ...(isLinux ? ["setsid sleep 60 &", "env -i sleep 60 &"] : [])])(
  "%s counts as background work, and ends with the session",
  async (script) => {
    const pid = await inSession(function* ({ processes, finish }) {
      yield* finish("true")
      expect(yield* processes.hasBackground).toBe(false)
      const { output } = yield* finish(`${script} echo $!`)
      expect(yield* processes.hasBackground).toBe(true)
      return Number(output)
    })
    expect(isAlive(pid)).toBe(false)
  },
)

test("a script over the kernel's limit for an argument runs", () =>
  inSession(function* ({ finish }) {
    const result = yield* finish(`wc -c <<'END'\n${"é'$x\n".repeat(30_000)}END\nexit 3`)
    expect(result).toEqual({ code: 3, output: expect.stringMatching(/^ *180000\n$/) })
  }))

test("an exported SHELLOPTS reaches commands, and does the starting shell no harm", () =>
  inSession(
    function* ({ finish }) {
      expect(yield* finish("false | true; echo went on")).toEqual({ code: 1, output: "" })
      expect(yield* finish("echo again")).toEqual({ code: 0, output: "again\n" })
    },
    { SHELLOPTS: "errexit:pipefail" },
  ))

test.runIf(isLinux)("sessions leave no descriptor, child or file, and one with no command starts nothing", async () => {
  const cwd = scratch()
  const children = () => fs.readFileSync(`/proc/self/task/${process.pid}/children`, "utf8")
  const descriptors = () => fs.readdirSync("/proc/self/fd").length
  const busy = () =>
    inSession(
      function* ({ start, finish }) {
        yield* start("sleep 60")
        yield* finish("sleep 60 & seq 1000")
      },
      { cwd },
    )
  await busy()
  await vi.waitUntil(() => children() === "", 30_000)
  const before = descriptors()
  await Promise.all(Array.from({ length: 10 }, busy))
  await vi.waitFor(() => expect(children()).toBe(""), 30_000)
  await vi.waitFor(() => expect(descriptors()).toBeLessThanOrEqual(before), 30_000)
  expect(fs.readdirSync(cwd)).toEqual([])
  await inSession(function* ({ processes }) {
    yield* processes.terminateAll
    expect(children()).toBe("")
  })
})

test("a pipe is read even if the kernel never announces its data, as on macOS", async () => {
  const path = join(scratch(), "pipe")
  execFileSync("mkfifo", [path])
  let size = 0
  const neverWakes = (fd: number) => () => fs.closeSync(fd)
  const count = (chunk: Buffer) => {
    size += chunk.length
  }
  const pipe = openOutputPipe(path, count, neverWakes)
  await once(spawn("sh", ["-c", 'head -c 1000000 /dev/zero > "$0"', path]), "exit")
  expect(pipe.drain()).toBe(true)
  expect(size).toBe(1_000_000)
})

test("a file or a link in a pipe's place is not read", () => {
  const folder = scratch()
  fs.writeFileSync(join(folder, "file"), "private")
  execFileSync("mkfifo", [join(folder, "other")])
  fs.symlinkSync("other", join(folder, "link"))
  expect(() => openOutputPipe(join(folder, "file"), () => {})).toThrow("not a pipe")
  expect(() => openOutputPipe(join(folder, "link"), () => {})).toThrow("ELOOP")
})

test("no bash, or no usable temp folder, is found out before the run", () => {
  const folder = scratch()
  fs.writeFileSync(join(folder, "bash"), "")
  const problem = (env, temp: string) => Effect.runSync(Effect.flip(checkShell(env, temp))).message
  expect(problem({ PATH: folder }, folder)).toContain("no bash on PATH")
  expect(problem(process.env, join(folder, "missing"))).toContain("Set TMPDIR")
  expect(problem(process.env, join(folder, "bash"))).toContain("ENOTDIR")
  expect(Effect.runSync(Effect.isSuccess(checkShell(process.env, folder)))).toBe(true)
})
