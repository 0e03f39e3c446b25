import * as fs from "node:fs"
import { join } from "node:path"
import * as Either from "effect/Either"
import { isWithin, realPath } from "../host/files.ts"

/** Retired and quarantined skills, dependencies and caches. Other dot-folders, such as `.curated`, are categories. */
const SKIPPED = /^(\.(git|github|hub|archive|tox|nox|\w+_cache)|\.?venv|node_modules|site-packages|__pycache__)$/

/** A SKILL.md in these folders of a skill is a sample, not a skill. */
const SUPPORT = ["references", "templates", "assets", "scripts"]

/** Nothing, for a link to a file or a folder that is not ours to read. */
const entriesOf = (folder: string): Array<fs.Dirent> =>
  Either.getOrElse(
    Either.try(() => fs.readdirSync(folder, { withFileTypes: true })),
    () => [],
  )

/** Every SKILL.md under `root`, at any depth, in order, once however links lead to it. No link is followed out of `boundary`. */
export const skillFiles = (root: string, boundary?: string): Array<string> => {
  const entered = new Set<string>()
  const search = (folder: string): Array<string> => {
    const real = realPath(folder)
    if (entered.has(real) || (boundary !== undefined && !isWithin(boundary, real))) return []
    entered.add(real)
    const entries = entriesOf(folder)
    const file = entries.find(({ name }) => name.toLowerCase() === "skill.md")
    const inner = entries
      .flatMap((entry) => (entry.isFile() ? [] : entry.name))
      .filter((name) => !SKIPPED.test(name) && !(file && SUPPORT.includes(name)))
    return [...(file ? [join(folder, file.name)] : []), ...inner.sort().flatMap((name) => search(join(folder, name)))]
  }
  return fs.existsSync(root) ? search(root) : []
}
