import * as fs from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as RegExps from "effect/RegExp"
import { systemError, trying } from "../../domain/errors.ts"
import { oneLine } from "../../domain/text.ts"
import type { Finished } from "../../host/exec.ts"
import { exec } from "../../host/exec.ts"
import { isWithin, realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { statsAt } from "../../host/stats.ts"
import type { GitEffect } from "../git.ts"
import { entriesToShare, inShares } from "../shares.ts"
import { isDependency } from "./ignored-files.ts"

export interface Move {
  readonly from: string
  readonly to: string
}

/** Where `path` is once the first of `moves` that holds it is made. */
export const moved = (path: string, ...moves: ReadonlyArray<Move>): string => {
  const move = moves.find(({ from }) => isWithin(from, path))
  return move ? join(move.to, relative(move.from, path)) : path
}

/** Files into which installers write the project's own path: launchers, and the marks of an editable install. */
const NAMES_ITS_PLACE =
  /\/\.?bin\/[^/]+$|\/site-packages\/[^/]*(\.pth|\.egg-link|editable[^/]*\.py)$|\/direct_url\.json$/
const MAX_LAUNCHER_BYTES = 256 * 1024

const redirectText = (path: string, { from, to }: Move): void => {
  if (dirname(path).endsWith("bin") && fs.statSync(path).size > MAX_LAUNCHER_BYTES) return
  const text = fs.readFileSync(path, "utf8")
  if (!text.includes(from) || /[\0\ufffd]/.test(text)) return
  const mentions = new RegExp(`(?<![\\w.-])${RegExps.escape(from)}(?![\\w.-])`, "g")
  const { mode } = fs.statSync(path)
  // Made anew, as it may be read-only.
  fs.rmSync(path)
  fs.writeFileSync(
    path,
    text.replace(mentions, () => to),
    { mode },
  )
}

/** A link that led into the checkout leads into the tree, and one that led out of it still leads to the same place. */
const redirectLink = (link: string, copy: Move, tree: Move): void => {
  const text = fs.readlinkSync(link)
  const original = resolve(dirname(moved(link, { from: copy.to, to: copy.from })), text)
  const wanted = moved(isWithin(copy.from, original) ? original : realPath(original), copy, tree)
  const isInTree = isWithin(tree.to, wanted)
  if (resolve(dirname(link), text) === (isInTree ? wanted : original)) return
  fs.rmSync(link)
  fs.symlinkSync(isInTree ? relative(dirname(link), wanted) || "." : original, link)
}

const redirect = (folder: string, copy: Move, tree: Move): void => {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const path = `${folder}/${entry.name}`
    if (entry.isDirectory()) redirect(path, copy, tree)
    else if (entry.isSymbolicLink()) redirectLink(path, copy, tree)
    else if (entry.isFile() && NAMES_ITS_PLACE.test(path)) redirectText(path, tree)
  }
}

/** Blocks are shared where the file system can do that. Hard links won't serve: a write would reach the checkout. */
const cp = (sources: ReadonlyArray<string>, target: string, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    const run = (flags: ReadonlyArray<string>): GitEffect<Finished> =>
      exec({
        command: "cp",
        args: ["-RPp", ...flags, ...sources, target],
        cwd: "/",
        env: { PATH: env.PATH, LC_ALL: "C" },
      })
    const cloned = yield* run([process.platform === "darwin" ? "-c" : "--reflink=auto"])
    const { code, stderr } = /(unrecognized|illegal|invalid) option|clonefile failed/.test(cloned.stderr)
      ? yield* run([])
      : cloned
    // What we can't read, a check in the checkout can't read either.
    const isDenied = stderr
      .trim()
      .split("\n")
      .slice(-20)
      .every((line) => line.endsWith("Permission denied"))
    if (code === null || (code !== 0 && !isDenied))
      return yield* systemError(`can't copy ${sources[0]} (${oneLine(stderr, 300) || "cp was ended"})`)
  })

const copyWhole = ({ from, to }: Move, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    const entries = entriesToShare(from)
    if (!entries) return yield* cp([from], to, env)
    yield* trying(systemError, () => fs.mkdirSync(to))
    yield* inShares(entries, (share) => cp(share, to, env))
    yield* trying(systemError, () => fs.chmodSync(to, fs.statSync(from).mode))
  })

/** Copies `name` from a checkout to its tree, so that nothing in the copy leads back to the checkout. */
export const bring = (name: string, tree: Move, env: Env): GitEffect<void> =>
  Effect.gen(function* () {
    const copy = { from: realPath(join(tree.from, name)), to: join(tree.to, name) }
    const isTaken = statsAt(copy.to) !== undefined
    if (isTaken || !fs.existsSync(copy.from) || isWithin(copy.from, tree.to)) return
    if (!isWithin(tree.to, realPath(dirname(copy.to)))) return
    yield* trying(systemError, () => fs.mkdirSync(dirname(copy.to), { recursive: true }))
    const counterpart = moved(copy.from, tree)
    const staysALink = counterpart === copy.from ? !isDependency(tree.from, name) : fs.existsSync(counterpart)
    if (staysALink) return yield* trying(systemError, () => fs.symlinkSync(counterpart, copy.to))
    yield* copyWhole(copy, env)
    yield* trying(systemError, () => {
      if (statsAt(copy.to)?.isDirectory()) redirect(copy.to, copy, tree)
    })
  })
