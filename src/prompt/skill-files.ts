import * as fs from "node:fs"
import { join } from "node:path"
import { isWithin, realPath, visibleEntries } from "../host/files.ts"

/** Retired and quarantined skills, dependencies and caches. Other dot-folders, such as `.curated`, are categories. */
const SKIPPED = /^(\.(git|github|hub|archive|tox|nox|\w+_cache)|\.?venv|node_modules|site-packages|__pycache__)$/

/** A SKILL.md in these folders of a skill is a sample, not a skill. */
const SUPPORT = ["references", "templates", "assets", "scripts"]

/** Every SKILL.md under `root`, at any depth, in order, once however links lead to it. No link is followed out of `boundary`. */
export const skillFiles = (root: string, boundary?: string): Array<string> => {
  const entered = new Set<string>()
  const search = (folder: string, real: string): Array<string> => {
    if (entered.has(real) || (boundary !== undefined && !isWithin(boundary, real))) return []
    entered.add(real)
    const entries = visibleEntries(folder)
    const file = entries.find(({ name }) => name.toLowerCase() === "skill.md")
    const inner = entries
      .filter((entry) => !entry.isFile() && !SKIPPED.test(entry.name) && !(file && SUPPORT.includes(entry.name)))
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const path = join(real, entry.name)
        return search(join(folder, entry.name), entry.isDirectory() ? path : realPath(path))
      })
    return file ? [join(folder, file.name), ...inner] : inner
  }
  return fs.existsSync(root) ? search(root, realPath(root)) : []
}
