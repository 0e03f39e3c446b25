import { readTextFile } from "../host/files.ts"
import { statementsOf } from "./dotenv.ts"
import { isOurKey, unusedKeys } from "./keys.ts"
import { addsUp, stack } from "./layers.ts"
import type { Settings } from "./settings.ts"
import { configPath, envPath } from "./settings.ts"
import type { Tree } from "./tree.ts"
import { leavesOf, normalize, valueAt } from "./tree.ts"
import type { Path } from "./yaml.ts"

/** The settings of all layers, with their variables as written. */
export const asWritten = ({ layers }: Settings): Tree => stack(layers.map(({ written }) => normalize(written)))

/** Each setting that counts, and where it came from: one place, or several if they add up. */
export const settingSources = (settings: Settings): Array<readonly [Path, Array<string>]> => {
  const layers = settings.layers.map(({ source, written }) => ({
    source,
    keys: new Set(leavesOf(normalize(written)).map(([path]) => path.join("."))),
  }))
  return leavesOf(asWritten(settings)).map(([path, value]) => {
    const sources = layers.filter(({ keys }) => keys.has(path.join("."))).map(({ source }) => source)
    return [path, addsUp(path.join("."), value) ? sources : sources.slice(-1)]
  })
}

const strayLines = (text: string): Array<number> =>
  statementsOf(text).flatMap(({ value, start }) => (value === undefined ? text.slice(0, start).split("\n").length : []))

/** Where the settings come from, a line each, for `doctor`. */
export const describeSettings = (settings: Settings): Array<string> => {
  const { layers, home } = settings
  const used = settingSources(settings).filter(([path]) => isOurKey(path))
  const lines = layers.flatMap(({ source, written }) => {
    const keys = used.filter(([, sources]) => sources.includes(source)).map(([path]) => path.join("."))
    const unused = unusedKeys(normalize(written)).map((path) => path.join("."))
    if (keys.length + unused.length === 0) return []
    const rest = unused.length > 0 ? `; keys that are not used: ${unused.join(", ")}` : ""
    return `from ${source}: ${keys.join(", ") || "nothing"}${rest}`
  })
  const stray = strayLines(readTextFile(envPath(home)) ?? "")
  return [
    ...lines,
    ...(layers.some(({ source }) => source === configPath(home)) ? [] : [`nothing is read from ${configPath(home)}`]),
    ...(valueAt(asWritten(settings), "terminal.cwd") === undefined
      ? []
      : ["terminal.cwd is ignored: a run works in the folder that it is started in, or that --in names"]),
    ...(stray.length > 0
      ? [`${envPath(home)}: these lines are not NAME=VALUE, and are skipped: ${stray.join(", ")}`]
      : []),
  ]
}
