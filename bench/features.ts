import { join } from "node:path"
import { stringify } from "yaml"
import { HERMES, makePlace } from "../test/support/place.ts"
import { call, DONE, shell, startProvider } from "../test/support/provider.ts"
import { atBothSizes, measure, range, repeat } from "./measure.ts"

const LIBRARY = `
  const { openSession, run } = await import(${JSON.stringify(join(HERMES, "../index.js"))})
  const session = process.argv[1] === "session" && (await openSession())
  for (let left = Number(process.argv[2]); left > 0; left--)
    process.exitCode ||= (await (session ? session.prompt("Go.") : run({ query: "Go." })).result).exit_code
  if (session) await session.close()`

/** Times the server alone, from its start to its exit. */
const overAcp = async (place, prompts: number) => {
  const began = performance.now()
  const { child, done } = place.launch("time", ["-f", "%M", HERMES, "acp"])
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`)
  let sessionId: string
  child.stdout.on("data", (text) => {
    for (const { id, result, error } of text.trim().split("\n").map(JSON.parse)) {
      if (error) throw new Error(error.message)
      sessionId ??= result?.sessionId
      if (id === 0) send(1, "session/new", { cwd: place.cwd, mcpServers: [] })
      else if (id > prompts) child.stdin.end()
      else if (id) send(id + 1, "session/prompt", { sessionId, prompt: [{ type: "text", text: "Go." }] })
    }
  })
  send(0, "initialize", { protocolVersion: 1 })
  const { stderr } = await done
  return { ms: performance.now() - began, mb: Number(stderr) / 1024 }
}

const benchAt = async (scale: number) => {
  const place = makePlace()
  let replies = []
  const provider = await startProvider(() => replies.shift() ?? DONE, { isBlind: true })
  place.configure(provider.url, { model: { context_length: 1e8 } })
  const timed = (script, ...args: Array<string>) =>
    repeat(() => {
      replies = [...script]
      return measure(place, HERMES, [...args, "--format", "stream-json", "--max-turns", "5000"])
    })
  const chat = (script, ...args: Array<string>) => timed(script, "chat", "-q", "Go.", ...args)
  const embedded = (kind: string) =>
    repeat(() => measure(place, "node", ["--input-type=module", "-e", LIBRARY, kind, `${20 * scale}`]))
  const steps = range(20 * scale).map((at) => shell(`echo ${at}`))
  const delegation = call("delegate_task", { tasks: range(5 * scale).map((at) => ({ goal: `Part ${at}.` })) })
  const figures = {}

  figures["20 calls"] = await chat(steps)
  figures["the same in the sandbox"] = await chat(steps, "--sandbox", "workspace-write")
  figures["the same with a guard hook"] = await chat(
    steps,
    "--accept-hooks",
    "--set",
    'hooks={pre_tool_call: [{command: "true"}]}',
  )
  figures["5 sub-agents"] = await chat([delegation], "-t", "+delegation")
  figures["library, 20 runs"] = await embedded("runs")
  figures["library, 20 prompts in a session"] = await embedded("session")
  figures["ACP, 20 prompts"] = await repeat(() => overAcp(place, 20 * scale))

  const unused = range(70 * scale).map((at) => [
    `section_${at}`,
    Object.fromEntries(range(9).map((key) => [`key_${key}`, key])),
  ])
  place.write({ "../long.yaml": stringify(Object.fromEntries(unused)) })
  figures["one reply, a config of 700 lines"] = await chat([], "--config", "../long.yaml")
  const skill = (at: number) =>
    `---\nname: skill-${at}\ndescription: Does the task numbered ${at}.\n---\n${"A step.\n".repeat(1000)}`
  place.write(Object.fromEntries(range(80 * scale).map((at) => [`../skills/skill-${at}/SKILL.md`, skill(at)])))
  figures["one reply, 80 skills"] = await chat([], "--set", `skills.external_dirs=${join(place.root, "skills")}`)

  const files = (folder: string, count: number, lines: number) =>
    Object.fromEntries(
      range(count).map((at) => [`${folder}/d${at % 200}/f${at}.js`, `exports.v = ${at + 1e6}\n`.repeat(lines)]),
    )
  place.write({ ".gitignore": "node_modules\n", ...files("src", 2000 * scale, 20) })
  place.write(files("node_modules", 4000 * scale, 500))
  place.git("init", "-q")
  place.git("config", "gc.auto", "0")
  place.commitAll()
  figures["one edit, 2,000 files"] = await chat([shell("date +%N > src/d0/f0.js")])
  figures["a check in the sandbox"] = await chat([], "--verify", "true", "--sandbox", "workspace-write")
  figures["a worktree, 40 MB of node_modules, one command"] = await chat([shell("true")], "--worktree")
  figures["the same with an edit, so it is kept"] = await chat([shell("date +%N > src/d0/f0.js")], "--worktree")
  figures["the judge"] = await chat(
    [shell("date +%N > src/d0/f0.js"), DONE, { text: '{"pass":true,"reason":""}' }],
    "--judge",
    "Right.",
  )
  place.write(files("src", 50 * scale, 30))
  figures["review, 50 changed files"] = await timed(
    Array(100).fill({ text: '{"summary":"Fine.","findings":[]}' }),
    "review",
    "--base",
    "HEAD",
  )

  provider.close()
  place.remove()
  return figures
}

export const benchFeatures = () => atBothSizes(benchAt)
