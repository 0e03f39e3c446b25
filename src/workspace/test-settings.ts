import { isDeepStrictEqual } from "node:util"
import { isRecord } from "effect/Predicate"
import { parseObject } from "../domain/json.ts"
import { withUnixLines } from "../domain/text.ts"

const RUNNER_KEYS = ["jest", "mocha", "ava", "tap", "c8", "nyc"]
const RUNNER_SECTION = /^\[+\s*(tool[.:](pytest|tox|coverage)\b|(pytest|tox|coverage)[:\]])/

const inPackage = (original: string, own: string): string | undefined => {
  const [was, is] = [original, own].map((text) => parseObject(text.replace(/^\ufeff/, "")))
  // A manifest that was broken had no scripts to keep, and one that is broken now has lost them all.
  if (!was || !is) return was && original
  const scripts = isRecord(was.scripts) ? { ...(isRecord(is.scripts) && is.scripts), ...was.scripts } : is.scripts
  const restored = { scripts, ...Object.fromEntries(RUNNER_KEYS.map((key) => [key, was[key]])) }
  if (Object.entries(restored).every(([key, value]) => isDeepStrictEqual(value, is[key]))) return undefined
  // In its own layout, as the check may run a formatter over it.
  return JSON.stringify({ ...is, ...restored }, null, own.match(/^[ \t]+/m)?.[0]) + (own.match(/\s*$/)?.[0] ?? "")
}

const inSections = (original: string, own: string): string | undefined => {
  const sections = (text: string, isRunners: boolean): Array<string> =>
    withUnixLines(text)
      .split(/^(?=\[)/m)
      .filter((section) => RUNNER_SECTION.test(section) === isRunners)
      .map((section) => `${section.trimEnd()}\n`)
  const was = sections(original, true)
  return isDeepStrictEqual(was, sections(own, true)) ? undefined : [...sections(own, false), ...was].join("\n")
}

/** The run's version of a shared file with the tests' part as it was, or `undefined` if that part is unchanged. */
export const withOriginalSettings = (path: string, original: string, own: string): string | undefined =>
  path.endsWith(".json") ? inPackage(original, own) : inSections(original, own)
