import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { readTextFile } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { GitEffect } from "../git.ts"
import { gitIn, splitNul } from "../git.ts"

/** What package managers install into a project. Build output is not here: it may not match the tree's commit. */
const DEPENDENCY_FOLDER =
  /(^|\/)(node_modules|bower_components|jspm_packages|\.yarn|vendor|\.bundle|deps|Pods|Carthage|__pypackages__|\.dart_tool|[^/]+\.egg-info)(\/|$)/
/** Lock files, Yarn's module map, and what an editable Python install generates among the sources. */
const DEPENDENCY_FILE =
  /(^|\/)((Cargo|Gemfile|composer|yarn|bun|poetry|uv|pubspec|mix)\.lock|package-lock\.json|pnpm-lock\.yaml|go\.work(\.sum)?|\.pnp\.[^/]+|_version\.py|[^/]+\.(cpython-[^/]+|abi3)\.so)$/

export const isDependency = (checkout: string, name: string): boolean =>
  DEPENDENCY_FOLDER.test(name) || DEPENDENCY_FILE.test(name) || fs.existsSync(join(checkout, name, "pyvenv.cfg"))

/** Drops the paths that lie inside another of them. */
export const outermost = (paths: ReadonlyArray<string>): Array<string> => {
  const all = new Set(paths.map((path) => path.replace(/\/$/, "")))
  const isInside = (path: string): boolean =>
    path !== dirname(path) && (all.has(dirname(path)) || isInside(dirname(path)))
  return [...all].filter((path) => !isInside(path)).sort()
}

const includePatterns = (checkout: string): Array<string> =>
  (readTextFile(join(checkout, ".worktreeinclude")) ?? "")
    .split("\n")
    .map((line) => line.trim().replace(/^(!?)\.\//, "$1/"))
    .filter((line) => line !== "" && !line.startsWith("#"))

/** What a tree needs of the files that git doesn't track: the dependencies, and what `.worktreeinclude` matches. */
export const findNeededFiles = Effect.fnUntraced(function* (
  checkout: string,
  env: Env,
): Effect.fn.Return<Array<string>, SystemError, Processes> {
  const matching = (rules: ReadonlyArray<string>): GitEffect<Array<string>> =>
    Effect.map(gitIn(checkout, env)(["ls-files", "-z", "--others", "--ignored", "--directory", ...rules]), splitNul)
  const patterns = yield* trying(systemError, () => includePatterns(checkout))
  const asked = patterns.length > 0 ? yield* matching(patterns.map((pattern) => `--exclude=${pattern}`)) : []
  const dependencies = (yield* matching(["--exclude-standard"])).filter((name) => isDependency(checkout, name))
  return outermost([...asked, ...dependencies])
})
