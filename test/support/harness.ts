import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { Ajv } from "ajv"
import { expect, onTestFinished, vi } from "vitest"
import { HERMES, type Launch, makePlace, writeFiles } from "./place.ts"
import { type Script, startProvider } from "./provider.ts"

export { HERMES, KEY, writeFiles } from "./place.ts"
export { call, DONE, shell } from "./provider.ts"

export const WORKER = { HERMES_KANBAN_TASK: "t_1234" }
/** A command that shrugs off TERM and INT, once it has written its process id to the file `pid`. */
export const STUBBORN = `bash -c 'trap "" TERM INT HUP; echo $$ > pid.new; mv pid.new pid; exec sleep 60'`

const validate = new Ajv().compile(JSON.parse(fs.readFileSync(join(dirname(HERMES), "schema.json"), "utf8")))

export const until = <A>(condition: () => A) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 })

export const isAlive = (pid: number) =>
  /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout)

/** Holds a finished stream-json run to the rules that every run must keep. */
export const readStream = (run: { code: number; stdout: string; stderr: string }) => {
  expect(run.stdout, run.stderr).toMatch(/\n$/)
  const events = run.stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))
  const of = (type: string) => events.filter((event) => (event.subtype ?? event.type) === type)
  const result = events.at(-1)
  for (const event of events)
    expect(validate(event), JSON.stringify([event, validate.errors]).slice(0, 2000)).toBe(true)
  expect(of("init")).toEqual([events[0]])
  expect(of("result").length === 1 && result.type).toBe("result")
  expect([result.exit_code, result.session_id]).toEqual([run.code, events[0].session_id])
  expect(["error" in result, "failure" in result]).toEqual([run.code !== 0, run.code !== 0])
  const idsOf = (type: string) =>
    of(type)
      .map((event) => event.tool_call_id)
      .sort()
  expect(idsOf("tool_result")).toEqual(idsOf("tool_use"))
  expect(run.stderr).toContain(`session_id: ${result.session_id}`)
  const ending = result.failure ? `${run.code} ${result.failure.type} ${result.failure.reason}` : "0"
  return {
    ...run,
    events,
    of,
    result,
    ending,
    id: result.session_id,
    tools: of("tool_result"),
    text: of("text")
      .map(({ text }) => text)
      .join(""),
  }
}

interface Setup {
  config?: Record<string, object | boolean>
  files?: Record<string, string | Buffer>
  homeFiles?: Record<string, string | Buffer>
  git?: boolean
}

export const provide = async (script: Script, options?) => {
  const provider = await startProvider(script, options)
  onTestFinished(provider.close)
  return provider
}

/** A user whose config points at a scripted provider. */
export const setUp = async (script: Script, { config, files = {}, homeFiles = {}, git }: Setup = {}) => {
  const [place, provider] = [makePlace(), await provide(script)]
  onTestFinished(place.remove)
  place.configure(provider.url, config)
  place.write(files)
  writeFiles(place.hermesHome, homeFiles)
  if (git) place.commitAll()
  const startChat = (args: Array<string> = [], options?: Launch) => {
    const started = place.start(["chat", "-q", "Do the job.", "--format", "stream-json", ...args], options)
    return { ...started, finished: () => started.done.then(readStream) }
  }
  return {
    ...place,
    provider,
    requests: provider.requests,
    startChat,
    chat: (args?: Array<string>, options?: Launch) => startChat(args, options).finished(),
    json: async (args: Array<string>, options?: Launch) =>
      JSON.parse((await place.hermes([...args, "--json"], options)).stdout),
    stubbornPid: async () => Number(await until(() => place.has("pid") && place.read("pid"))),
    /** Every file that runs have stored, as one text. */
    stored: () =>
      fs
        .readdirSync(join(place.hermesHome, "headless"), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => fs.readFileSync(join(entry.parentPath, entry.name), "latin1"))
        .join("\n"),
  }
}
