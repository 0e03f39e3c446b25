import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { execOk, stdoutOf } from "../../host/exec.ts"
import type { Env } from "../../host/host.ts"
import { Processes } from "../../host/processes.ts"
import { statsAt } from "../../host/stats.ts"
import type { Exec } from "./exec.ts"
import type { GitFolders } from "./git-mounts.ts"

// In a worktree the sandbox has a copy of the refs. Those that are the session's own, which are the tree's branch and
// the branches and tags that it makes, are carried between the copy and the repository. No other can be moved.

export interface PrivateRefs {
  /** Brings in what was committed in the tree from outside. */
  readonly carryIn: Effect.Effect<void, SystemError>
  /** Gives what the model should know of refs that were not carried. */
  readonly carryOut: Effect.Effect<ReadonlyArray<string>, SystemError>
  /** The stash is one list for all worktrees, so only what is left on ours at the end goes onto it. */
  readonly keepStashes: Effect.Effect<void, SystemError>
}

type Git = (...args: ReadonlyArray<string>) => Effect.Effect<Array<string>, SystemError>

interface Listing {
  readonly tips: Map<string, string>
  readonly current: string | undefined
}

const CARRIED = ["refs/heads", "refs/tags"]

/** A hook may lie in the working folder, where a command can write it. */
const argumentsFor = (gitFolder: string, args: ReadonlyArray<string>): Array<string> => [
  ...["--git-dir", gitFolder, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"],
  ...args,
]
const linesOf = (output: Buffer): Array<string> => output.toString().split("\n").filter(Boolean)
const shortName = (ref: string): string => ref.replace(/^refs\/[^/]+\//, "")

const list = (git: Git, patterns: ReadonlyArray<string>): Effect.Effect<Listing, SystemError> =>
  Effect.map(git("for-each-ref", "--format=%(refname) %(objectname) %(HEAD)", ...patterns), (lines) => {
    const rows = lines.flatMap((line) => {
      const [, ref, tip, mark] = line.match(/^(refs\/\S+) ([\da-f]+) (.)$/) ?? []
      return ref && tip ? { ref, tip, mark } : []
    })
    return {
      tips: new Map(rows.map(({ ref, tip }) => [ref, tip])),
      current: rows.find(({ mark }) => mark === "*")?.ref,
    }
  })

export const openPrivateRefs = Effect.fnUntraced(function* (
  { root, own, common }: GitFolders,
  exec: Exec,
  env: Env,
): Effect.fn.Return<PrivateRefs, SystemError, Processes> {
  const processes = yield* Processes
  const inside: Git = (...args) =>
    exec({ command: "git", args: argumentsFor(own, args), cwd: root }).pipe(
      Effect.flatMap((finished) => stdoutOf("git", finished)),
      Effect.map(linesOf),
    )
  const outside: Git = (...args) =>
    execOk({ command: "git", args: argumentsFor(common, args), cwd: common, env }).pipe(
      Effect.provideService(Processes, processes),
      Effect.map(linesOf),
    )
  const listStashes = inside("stash", "list", "--format=%H %gs")

  const [first, firstStashes] = yield* Effect.all([list(inside, [...CARRIED, "refs/remotes"]), listStashes])
  // A new tag `main`, or a new branch `origin/main`, would change what that name means.
  const taken = new Set([...first.tips.keys()].map(shortName))
  const isOurs = (ref: string): boolean =>
    ref === first.current || (CARRIED.some((kind) => ref.startsWith(`${kind}/`)) && !taken.has(shortName(ref)))
  /** Each ref as it was in the copy when last looked at. For ours, that is also how the repository has it. */
  const known = new Map([...first.tips].filter(([ref]) => !ref.startsWith("refs/remotes/")))

  /** Sets a ref only if it is still where we last saw it. */
  const move = Effect.fnUntraced(function* (git: Git, ref: string, tip: string | undefined) {
    yield* git("update-ref", "--no-deref", ...(tip ? [ref, tip] : ["-d", ref]), known.get(ref) ?? "")
    remember(ref, tip)
  })
  const remember = (ref: string, tip: string | undefined): void => void (tip ? known.set(ref, tip) : known.delete(ref))

  /** Any commit in the tree, from either side, rewrites one of these. */
  const activity = (): string => ["index", "logs/HEAD"].map((name) => statsAt(join(own, name))?.ctimeMs).join()
  let lastActivity = activity()

  const carryIn = Effect.gen(function* () {
    if (activity() === lastActivity) return
    const ours = [...known.keys()].filter(isOurs)
    const { tips } = yield* list(outside, CARRIED)
    for (const ref of ours)
      if (tips.has(ref) && tips.get(ref) !== known.get(ref)) yield* move(inside, ref, tips.get(ref))
    lastActivity = activity()
  })

  const carryOut = Effect.gen(function* () {
    const { tips, current } = yield* list(inside, CARRIED)
    const notes: Array<string> = []
    // Deletions come first, since `a` must go before `a/b` can be made.
    const changed = [...new Set([...known.keys(), ...tips.keys()])].filter((ref) => tips.get(ref) !== known.get(ref))
    for (const ref of changed) {
      const tip = tips.get(ref)
      if (isOurs(ref) && (tip || ref !== first.current))
        yield* Effect.catchAll(move(outside, ref, tip), ({ message }) =>
          Effect.sync(() => notes.push(`${ref} could not be saved: ${message}`)),
        )
      else {
        remember(ref, tip)
        notes.push(`${ref} is not this worktree's to change: outside the sandbox it stays as it was.`)
      }
    }
    // HEAD is the real one. Detached, it keeps the commits, and git outside the sandbox can't move that branch for us.
    // A branch that was deleted in the copy is not listed, though HEAD may name it.
    const [head] = current ? [current] : yield* Effect.orElseSucceed(inside("symbolic-ref", "-q", "HEAD"), () => [])
    const headTip = head && !isOurs(head) && (tips.get(head) ?? first.tips.get(head))
    if (headTip) {
      yield* inside("update-ref", "--no-deref", "HEAD", headTip)
      notes.push(`HEAD is now detached, since ${head} is not this worktree's. Make a new branch to commit on.`)
    }
    lastActivity = activity()
    return notes
  })

  const keepStashes = Effect.gen(function* () {
    for (const line of (yield* listStashes).reverse()) {
      const [, commit, message = ""] = line.match(/^([\da-f]+) (.*)$/) ?? []
      if (commit && !firstStashes.includes(line))
        yield* outside("update-ref", "--create-reflog", "-m", message || "stash", "refs/stash", commit)
    }
  })

  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
  return {
    carryIn: oneAtATime(Effect.uninterruptible(carryIn)),
    carryOut: oneAtATime(Effect.uninterruptible(carryOut)),
    keepStashes,
  }
})
