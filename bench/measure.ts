import { readFileSync } from "node:fs"
import { join } from "node:path"

export const RUNS = Number(process.env.BENCH_RUNS ?? 3)

export const median = (numbers: Array<number>) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1]

/** One run's wall time and peak memory. A run that fails is no measurement. */
export const measure = async (place, command: string, args: Array<string>, options = {}) => {
  const usage = join(place.root, "usage")
  const began = performance.now()
  const run = await place.launch("time", ["-o", usage, "-f", "%M", command, ...args], { input: "", ...options }).done
  const ms = performance.now() - began
  if (run.code !== 0) throw new Error(`${command} ${args.join(" ")} gave ${run.code}: ${run.stderr.slice(-500)}`)
  return { ms, mb: Number(readFileSync(usage, "utf8")) / 1024, stdout: run.stdout }
}

export const summarize = (samples: Array<{ ms: number; mb?: number }>) => {
  const [ms, mb] = ["ms", "mb"].map((unit) => Math.round(median(samples.map((sample) => sample[unit]))))
  return mb ? `${ms} ms, ${mb} MB` : `${ms} ms`
}

/** The median of several runs, after one that fills the caches. */
export const repeat = async (once: () => Promise<{ ms: number; mb?: number }>) => {
  const samples = []
  for (let run = 0; run <= RUNS; run++) samples.push(await once())
  return summarize(samples.slice(1))
}

export const range = (count: number) => Array.from({ length: count }, (_, at) => at)

/** A table of the figures that `benchAt` gives at the usual size, and at ten times that. */
export const atBothSizes = async (benchAt: (scale: number) => Promise<Record<string, string>>) => {
  const [usual, large] = [await benchAt(1), await benchAt(10)]
  return Object.fromEntries(Object.keys(usual).map((name) => [name, { usual: usual[name], "ten times": large[name] }]))
}
