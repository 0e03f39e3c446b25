import { makePlace } from "../test/support/place.ts"
import { DONE, startProvider } from "../test/support/provider.ts"
import { AGENTS } from "./agents.ts"
import { measure, RUNS, summarize } from "./measure.ts"

const commands = (count: number, command: (step: number) => string) => (shell) => (_, step: number) =>
  step < count ? { calls: [shell(command(step))] } : DONE

const WORK = {
  hello: () => [DONE],
  fresh: () => [DONE],
  steps: commands(40, (step) => `seq ${step} ${step + 400}`),
  long: commands(400, (step) => `seq ${step} ${step + 400}`),
  deltas: () => [{ text: [...Array.from({ length: 20_000 }, (_, at) => `w${at} `), "Finished."] }],
  flood: commands(1, () => "yes 01234567890123456789 | head -c 200000000"),
}

const runOnce = async (place, { bin, args, shell, pointAt }, work) => {
  const provider = await startProvider(work(shell), { isBlind: true })
  const sample = await measure(place, bin, args, { env: pointAt(provider.url, place) }).finally(provider.close)
  if (!sample.stdout.includes("Finished.")) throw new Error(`${bin} did not finish the work`)
  return sample
}

/** As in a CI job, with nothing left by an earlier run. */
const runInNewHome = (_, agent, work) => {
  const place = makePlace()
  return runOnce(place, agent, work).finally(place.remove)
}

/** The agents take turns, so that a slow minute of the machine's falls on all alike. */
export const benchTurns = async () => {
  const lanes = Object.entries(AGENTS).flatMap(([name, agent]) =>
    agent.bin ? [{ name, agent, place: makePlace() }] : [],
  )
  const table = {}
  for (const { place, agent } of lanes) await runOnce(place, agent, WORK.hello)
  for (const name of process.env.BENCH_WORK?.split(",") ?? Object.keys(WORK)) {
    const once = name === "fresh" ? runInNewHome : runOnce
    const samples = lanes.map(() => [])
    for (let run = 0; run < RUNS; run++)
      for (const [at, { place, agent }] of lanes.entries()) samples[at].push(await once(place, agent, WORK[name]))
    table[name] = Object.fromEntries(lanes.map((lane, at) => [lane.name, summarize(samples[at])]))
  }
  for (const { place } of lanes) place.remove()
  return table
}
