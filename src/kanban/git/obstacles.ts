import * as fs from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { systemError, trying } from "../../domain/errors.ts"
import { isBinary } from "../../domain/text.ts"
import { isWithin, listFolder, readTextFile, realPath } from "../../host/files.ts"
import { statsAt } from "../../host/stats.ts"
import { type GitEffect, gitIn, splitNul } from "../../workspace/git.ts"
import { listSubmodules } from "../../workspace/worktrees/submodules.ts"
import { type Checkout, listed } from "./card-git.ts"

// Each of these finds work that a commit on the card's branch would leave out or spoil, and says how to mend that.

type Obstacles = GitEffect<Array<string>>

const naming = (names: ReadonlyArray<string>, say: (list: string) => string): Array<string> =>
  names.length === 0 ? [] : [say(listed([...new Set(names)]))]

const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase or git am",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisect",
}

export const openOperations = ({ gitFolder }: Checkout): Array<string> =>
  Object.entries(OPERATIONS).flatMap(([file, name]) =>
    fs.existsSync(join(gitFolder, file)) ? `A ${name} is still open: finish it, or abort it.` : [],
  )

const contentOf = (path: string): Buffer | undefined => (statsAt(path)?.isFile() ? fs.readFileSync(path) : undefined)

const hasMarkers = (content: Buffer | undefined): boolean => /^(<{7,}|>{7,}) /m.test(content?.toString("latin1") ?? "")

/** A text file that has lost its markers is resolved. Any other conflict leaves no sign, so it must be added. */
export const unresolvedConflicts = ({ git, root }: Checkout): Obstacles =>
  Effect.gen(function* () {
    const entries = splitNul(yield* git(["ls-files", "--unmerged", "-z"])).map((entry) =>
      entry.replace(/^\d+ \w+ /, ""),
    )
    const stages = new Set(entries)
    const isResolved = (name: string): boolean => {
      const content = stages.has(`2\t${name}`) && stages.has(`3\t${name}`) ? contentOf(join(root, name)) : undefined
      return content !== undefined && !isBinary(content) && !hasMarkers(content)
    }
    const open = yield* trying(systemError, () =>
      entries.map((entry) => entry.slice(2)).filter((name) => !isResolved(name)),
    )
    return naming(open, (files) => `Merge conflicts are unresolved in ${files}: resolve them, and git add the files.`)
  })

/** A file that must hold such lines can say so, with git's `conflict-marker-size` attribute. */
export const stagedMarkers = ({ git, root }: Checkout, start: string): Obstacles =>
  Effect.gen(function* () {
    const search = ["diff", "--cached", "--name-only", "--no-textconv", "-z", "-G^(<{7}|>{7}) ", start]
    const suspects = splitNul(yield* git([...search, "--"]))
    if (suspects.length === 0) return []
    const sizes = splitNul(yield* git(["check-attr", "-z", "--stdin", "conflict-marker-size"], suspects.join("\0")))
    const marked = yield* trying(systemError, () =>
      suspects.filter((name, at) => sizes[3 * at + 2] === "unspecified" && hasMarkers(contentOf(join(root, name)))),
    )
    return naming(marked, (files) => `Conflict markers are left in ${files}: remove them.`)
  })

const isProperSubmodule = ({ root, gitFolder }: Checkout, name: string): boolean => {
  const link = readTextFile(join(root, name, ".git"))?.match(/^gitdir: (.*)/)?.[1]
  return link !== undefined && isWithin(realPath(gitFolder), realPath(resolve(root, name, link)))
}

/** Of a repository inside this one, a commit holds only the name of a commit. `added` are the new, untracked paths. */
export const innerRepositories = (checkout: Checkout, start: string, added: ReadonlyArray<string>): Obstacles =>
  Effect.gen(function* () {
    const { git, root, env } = checkout
    const nested = added.filter((name) => name.endsWith("/"))
    const changed: Array<string> = []
    for (const { name } of yield* listSubmodules(root, env)) {
      if (yield* trying(systemError, () => listFolder(join(root, name)).length === 0)) continue
      // Git is never run in any other, whose config a confined worker may have written.
      if (!(yield* trying(systemError, () => isProperSubmodule(checkout, name)))) {
        nested.push(name)
        continue
      }
      const inner = gitIn(join(root, name), env)
      const hasMoved = yield* git([
        "--literal-pathspecs",
        "diff",
        "--name-only",
        "--ignore-submodules=dirty",
        start,
        "--",
        name,
      ])
      const isUnpushed = hasMoved && (yield* inner(["rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--"]))
      if (isUnpushed || (yield* inner(["status", "--porcelain", "--untracked-files=normal"]))) changed.push(name)
    }
    return [
      ...naming(
        nested,
        (folders) => `A nested repository is in ${folders}: delete its .git, and git rm --cached it if it was added.`,
      ),
      ...naming(
        changed,
        (folders) => `The submodule ${folders} has changes that its own remote lacks: undo them, or push them.`,
      ),
    ]
  })

const COMMITTING = /^(commit|cherry-pick|revert|merge|pull|rebase|am)\b(?!.*(: [Ff]ast-forward|\(start\)))/

/** A worktree shares its branches and its stash with others, so only its own log tells which of them are its work. */
export const workLeftAside = ({ git, root, gitFolder }: Checkout, branch: string): Obstacles =>
  Effect.gen(function* () {
    const lines = (args: ReadonlyArray<string>): GitEffect<Array<string>> =>
      Effect.map(git(args), (text) => text.split("\n").filter(Boolean))
    const log = (yield* lines(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"])).map(
      (line) => {
        const [, commit = "", action = ""] = line.match(/^(\w+) (.*)/) ?? []
        return { commit, action, left: action.match(/^checkout: moving from (\S+)/)?.[1] }
      },
    )
    const isClone = isWithin(realPath(root), gitFolder)
    const made = [
      ...log.flatMap(({ commit, action }) => (COMMITTING.test(action) ? commit : [])),
      ...(isClone ? yield* lines(["rev-list", "--branches", "--not", "--remotes", "HEAD", "--"]) : []),
    ]
    const visited = new Set([branch, yield* git(["branch", "--show-current"]), ...log.map(({ left }) => left)])
    const strays = new Set(
      made.length === 0 ? [] : yield* lines(["rev-list", "--ignore-missing", ...made, "^HEAD", "--"]),
    )
    const ours = made.filter((commit) => strays.has(commit))
    // One that is on no branch was amended or reset away, unless HEAD was detached at it and then moved.
    const detached = ours.filter((commit) => visited.has(commit))
    const holders = ["branch", "--format=%(refname:short)", ...ours.map((commit) => `--contains=${commit}`)]
    const branches = ours.length === 0 ? [] : yield* lines(holders)
    const stashes = (yield* lines(["stash", "list", "--format=%gd %gs"])).flatMap((line) => {
      const [, name = "", on = ""] = line.match(/^(\S+) (?:WIP on|On) ([^:]+):/) ?? []
      return on !== "" && (visited.has(on) || (on === "(no branch)" && visited.has(""))) ? name : []
    })
    return [
      ...naming(
        branches,
        (names) => `Commits are left on the branch ${names}: merge them into ${branch}, or delete that branch.`,
      ),
      ...naming(detached, (names) => `The commit ${names} is on no branch: merge it, with -s ours if it isn't wanted.`),
      ...naming(stashes, (names) => `Work is left in ${names}: pop it, or drop it.`),
    ]
  })
