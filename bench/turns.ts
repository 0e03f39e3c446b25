import { setTimeout } from "node:timers/promises"
import { makePlace } from "../test/support/place.ts"
import { DONE, startProvider } from "../test/support/provider.ts"
import { AGENTS } from "./agents.ts"
import { measure, RUNS, range, summarize } from "./measure.ts"

const commands = (count: number, command: (step: number) => string) => (shell) => (_, step: number) =>
  step < count ? { calls: [shell(command(step))] } : DONE

const WORK = {
  hello: () => [DONE],
  fresh: () => [DONE],
  steps: commands(40, (step) => `seq ${step} ${step + 400}`),
  repo: commands(40, (step) => (step % 4 ? `cat d${step}/f${step}.txt` : `date +%N >> d${step}/f${step}.txt`)),
  long: commands(400, (step) => `seq ${step} ${step + 400}`),
  deltas: () => [{ text: [...Array.from({ length: 20_000 }, (_, at) => `w${at} `), "Finished."] }],
  flood: commands(1, () => "yes 01234567890123456789 | head -c 200000000"),
  interrupt: () => [{ text: "So far", fault: "stall" }],
}

const makeRepository = (place) => {
  place.write(Object.fromEntries(range(20_000).map((at) => [`d${at % 200}/f${at}.txt`, `line ${at}\n`.repeat(100)])))
  place.git("config", "--global", "gc.auto", "0")
  place.commitAll()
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

/** From Ctrl-C, in the middle of a reply, until the program has gone. */
const interruptOnce = async (place, { bin, args, pointAt }, work) => {
  const provider = await startProvider(work(), { isBlind: true })
  const { child, done } = place.launch(bin, args, { input: "", env: pointAt(provider.url, place) })
  while (provider.stats.calls === 0) await setTimeout(5)
  await setTimeout(300)
  const began = performance.now()
  process.kill(-child.pid, "SIGINT")
  await done
  const ms = performance.now() - began
  provider.close()
  return { ms }
}

/** The agents take turns, so that a slow minute of the machine's falls on all alike. */
export const benchTurns = async () => {
  const table = {}
  for (const name of process.env.BENCH_WORK?.split(",") ?? Object.keys(WORK)) {
    const lanes = Object.entries(AGENTS).flatMap(([label, agent]) =>
      agent.bin ? [{ label, agent, place: makePlace(), samples: [] }] : [],
    )
    for (const { place, agent } of lanes) {
      if (name === "repo") makeRepository(place)
      await runOnce(place, agent, WORK.hello)
    }
    const once = { fresh: runInNewHome, interrupt: interruptOnce }[name] ?? runOnce
    for (let run = 0; run < RUNS; run++)
      for (const { place, agent, samples } of lanes) samples.push(await once(place, agent, WORK[name]))
    table[name] = Object.fromEntries(lanes.map(({ label, samples }) => [label, summarize(samples)]))
    for (const { place } of lanes) place.remove()
  }
  return table
}
