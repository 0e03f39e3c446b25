import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { Finished } from "../../host/exec.ts"
import { findGitRoot, ifPresent, isWithin } from "../../host/files.ts"
import type { Processes } from "../../host/processes.ts"
import type { SearchContext } from "./query.ts"

/** What makes ripgrep skip what git ignores, no more and no less. */
export interface Reach {
  readonly flags: ReadonlyArray<string>
  /** Files that git tracks although an ignore rule fits them. ripgrep searches those only if they are named. */
  readonly tracked: ReadonlyArray<string>
}

const NO_GIT = { code: null, stdout: Buffer.alloc(0) }

export const reachOf = Effect.fnUntraced(function* (
  path: string,
  { cwd, exec }: SearchContext,
): Effect.fn.Return<Reach, never, Processes> {
  // A file that is named is searched even if it has a NUL, as a log may.
  if (!fs.existsSync(`${path}/`)) return { flags: ["--text"], tracked: [] }
  const root = findGitRoot(path)
  if (root === undefined) {
    // With no repository to stop at, ripgrep would obey every .gitignore up to the file system's root.
    const own = join(cwd, ".gitignore")
    const ownRules = isWithin(cwd, path) && fs.existsSync(own) ? ["--ignore-file", own] : []
    return { flags: ["--no-require-git", "--no-ignore-parent", ...ownRules], tracked: [] }
  }
  const git = (...args: Array<string>): Effect.Effect<Omit<Finished, "stderr">, never, Processes> =>
    Effect.orElseSucceed(exec({ command: "git", args: ["-c", "core.fsmonitor=", ...args], cwd: path }), () => NO_GIT)
  // Whoever names an ignored folder, such as a dependency's, means all of it.
  if (path !== root && (yield* git("check-ignore", "--quiet", "--no-index", ".")).code === 0)
    return { flags: ["--no-ignore-parent", "--no-ignore-exclude", "--no-ignore-global"], tracked: [] }
  const names = (yield* git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")).stdout.toString()
  const files = Array.from(new Set(names.split("\0").slice(0, -1)), (name) => join(path, name))
  return { flags: [], tracked: files.filter((file) => ifPresent(() => fs.lstatSync(file))?.isFile()) }
})
