import { join } from "node:path"
import { HERMES, makePlace, writeFiles } from "../test/support/place.ts"
import { call, DONE, startProvider } from "../test/support/provider.ts"
import { measure, RUNS, summarize } from "./measure.ts"

const { HERMES_UPSTREAM_BIN, CLAUDE_BIN, PI_BIN } = process.env

/** How to run each agent against a scripted provider, and what it calls its shell tool. A peer runs if it is named. */
const AGENTS = {
  hermes: { bin: HERMES, tool: "terminal", args: ["chat", "-q", "Go.", "--format", "stream-json", "--max-turns", "0"] },
  upstream: {
    bin: HERMES_UPSTREAM_BIN,
    tool: "terminal",
    args: ["chat", "-Q", "-q", "Go.", "--max-turns", "9999", "-t", "terminal,file"],
  },
  claude: {
    bin: CLAUDE_BIN,
    tool: "Bash",
    args: ["-p", "Go.", "--bare", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"],
  },
  pi: { bin: PI_BIN, tool: "bash", args: ["--offline", "--mode", "json", "--model", "local/scripted", "-p", "Go."] },
}

const commands = (count: number, command: (step: number) => string) => (tool: string) => (_, step: number) =>
  step < count ? call(tool, { command: command(step) }) : DONE

const WORK = {
  hello: () => [DONE],
  steps: commands(40, (step) => `seq ${step} ${step + 400}`),
  long: commands(400, (step) => `seq ${step} ${step + 400}`),
  deltas: () => [{ text: [...Array.from({ length: 20_000 }, (_, at) => `w${at} `), "Finished."] }],
  flood: commands(1, () => "yes 01234567890123456789 | head -c 200000000"),
}

const runOnce = async (place, { bin, tool, args }, work) => {
  const provider = await startProvider(work(tool), { isBlind: true })
  place.configure(provider.url, { model: { context_length: 1e8 }, agent: { api_max_retries: 3 } })
  const local = {
    baseUrl: provider.url,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: "scripted", contextWindow: 1e8 }],
  }
  writeFiles(join(place.home, ".pi/agent"), { "models.json": JSON.stringify({ providers: { local } }) })
  const env = tool === "Bash" ? { ANTHROPIC_BASE_URL: provider.url.replace("/v1", ""), ANTHROPIC_API_KEY: "none" } : {}
  const sample = await measure(place, bin, args, { env }).finally(provider.close)
  if (!sample.stdout.includes("Finished.")) throw new Error(`${bin} did not finish the work`)
  return sample
}

/** The agents take turns, so that a slow minute of the machine's falls on all alike. */
export const benchTurns = async () => {
  const lanes = Object.entries(AGENTS).flatMap(([name, agent]) =>
    agent.bin ? [{ name, agent, place: makePlace() }] : [],
  )
  const table = {}
  for (const { place, agent } of lanes) await runOnce(place, agent, WORK.hello)
  for (const name of process.env.BENCH_WORK?.split(",") ?? Object.keys(WORK)) {
    const samples = lanes.map(() => [])
    for (let run = 0; run < RUNS; run++)
      for (const [at, { place, agent }] of lanes.entries()) samples[at].push(await runOnce(place, agent, WORK[name]))
    table[name] = Object.fromEntries(lanes.map((lane, at) => [lane.name, summarize(samples[at])]))
  }
  for (const { place } of lanes) place.remove()
  return table
}
