import * as fs from "node:fs"
import { join } from "node:path"
import { HERMES, makePlace } from "../test/support/place.ts"
import { call, DONE, shell, startProvider } from "../test/support/provider.ts"
import { addCards } from "./kanban.ts"
import { atBothSizes, measure, median, range, repeat } from "./measure.ts"

const benchAt = async (scale: number) => {
  const place = makePlace()
  let replies = []
  const provider = await startProvider(() => replies.shift() ?? DONE, { isBlind: true })
  place.configure(provider.url, { model: { context_length: 1e8 } })
  const hermes = (...args: Array<string>) => measure(place, HERMES, args)
  const chat = (script, ...args: Array<string>) => {
    replies = [...script]
    return hermes("chat", "-q", "Go.", "--format", "stream-json", ...args)
  }
  const eventsOf = ({ stdout }) =>
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
  const sessions = join(place.hermesHome, "headless/sessions")
  const figures = {}

  const [{ session_id: small }] = eventsOf(await chat([shell("seq 500")]))
  for (const at of range(1000 * scale))
    fs.cpSync(join(sessions, small), join(sessions, `20260101_000000_${String(at).padStart(6, "0")}`), {
      recursive: true,
    })
  figures["sessions list, 1,000 sessions"] = await repeat(() => hermes("sessions", "list", "--json"))
  figures["a run's start beside them"] = await repeat(() => chat([]))

  const long = await chat(range(21 * scale).map((at) => shell(`seq ${at} ${at + 8300}`)))
  const [{ session_id }] = eventsOf(long)
  figures["resume, 1 MB session"] = await repeat(() => chat([], "--resume", session_id))
  figures["sessions show, the same"] = await repeat(() => hermes("sessions", "show", session_id))

  const [init, ...rest] = long.stdout.trim().split("\n")
  const steps = `${rest.slice(0, -1).join("\n")}\n`
  place.write({ "../stream": `${init}\n${steps.repeat(Math.ceil((1e7 * scale) / steps.length))}${rest.at(-1)}\n` })
  figures["report --html, 10 MB stream"] = await repeat(() => hermes("report", "../stream", "--html"))

  await addCards(place, 1000 * scale)
  figures["kanban list, 1,000 cards"] = await repeat(() => hermes("kanban", "list"))

  place.write(
    Object.fromEntries(
      range(5000 * scale).map((at) => [`d${at % 500}/f${at}.ts`, `export const v${at} = ${at}\n`.repeat(20)]),
    ),
  )
  place.git("init", "-q")
  place.git("config", "gc.auto", "0")
  place.commitAll()
  figures["doctor, 5,000 files"] = await repeat(() => hermes("doctor"))
  figures["a run with one search of them"] = await repeat(() => chat([call("search_files", { pattern: "v4999 = -" })]))
  figures["git status"] = await repeat(() => measure(place, "git", ["status", "--porcelain"]))
  const checkpointedCalls = async () => {
    const run = await chat(
      range(8).map((at) => shell(`: ${at}`)),
      "--checkpoints",
    )
    return eventsOf(run).flatMap((event) => (event.type === "tool_result" ? event.duration_ms : []))
  }
  figures["the first checkpoint, loose objects"] = await repeat(async () => ({ ms: (await checkpointedCalls())[0] }))
  place.git("gc", "-q")
  figures["the same, packed as in a clone"] = await repeat(async () => ({ ms: (await checkpointedCalls())[0] }))
  figures["a later snapshot (two a command)"] = `${Math.round(median((await checkpointedCalls()).slice(1)) / 2)} ms`

  provider.close()
  place.remove()
  return figures
}

export const benchCommands = () => atBothSizes(benchAt)
