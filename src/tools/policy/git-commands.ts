import type { Discard } from "../../workspace/changes/earlier-work.ts"
import { locate, type SimpleCommand } from "./shell.ts"
import { splitAtDashes, UNKNOWN } from "./words.ts"

export interface GitCommand {
  readonly verb: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  /** Looks at the options, which end at `--`. */
  readonly has: (pattern: RegExp) => boolean
}

export const asGit = ({ words, cwd: start }: SimpleCommand): GitCommand | undefined => {
  if (words[0] !== "git") return undefined
  let [at, cwd] = [1, start]
  for (; words[at]?.startsWith("-"); at++) {
    if (words[at] === "-C") cwd = locate(cwd, words[at + 1] ?? ".")
    if (/^--(git-dir|work-tree)/.test(words[at] ?? "")) cwd = UNKNOWN
    if (/^(-[Cc]|--git-dir|--work-tree)$/.test(words[at] ?? "")) at++
  }
  const args = words.slice(at + 1)
  const [options] = splitAtDashes(args)
  return { verb: words[at] ?? "", args, cwd, has: (pattern) => options.some((arg) => pattern.test(arg)) }
}

/** The letter may be one of several, up to the first that takes a value: `-fevendor` has an `f` and no `n`. */
const option = (letter: string, name?: string): RegExp =>
  new RegExp(`^-[^-bBcCeos]*${letter}${name ? `|^--${name}$` : ""}`)

const FORCE = option("f", "force")
const DRY_RUN = option("n", "dry-run")
const TAKES_VALUE = /^(-[a-z]*[se]|--source|--exclude|--pathspec-from-file)$/
const ONLY_READS = /^(status|diff|log|show|grep|blame|ls-files|rev-parse|branch|fetch)$/

export const rewritesRemote = ({ verb, has }: GitCommand): boolean =>
  verb === "push" &&
  (has(FORCE) || has(option("d", "delete")) || has(/^(--force-with-lease|--mirror|--prune|\+|:.)/)) &&
  !has(DRY_RUN)

const lossOf = ({ verb, args, cwd, has }: GitCommand): Discard["loss"] | undefined => {
  const [before, afterDashes] = splitAtDashes(args)
  const operands = before.filter((arg, at) => !arg.startsWith("-") && !TAKES_VALUE.test(before[at - 1] ?? ""))
  const [first = ""] = operands
  // Where the paths can't be known, they may be any.
  const pathsOf = (specs: ReadonlyArray<string>): ReadonlyArray<string> | undefined =>
    specs.length === 0 || specs.some((spec) => spec.startsWith(":") || spec.includes(UNKNOWN))
      ? undefined
      : specs.map((spec) => locate(cwd, spec))
  const named = [...operands, ...(afterDashes ?? [])]
  const keepsConflicts = has(/^--(ours|theirs)$/)
  const everything = { _tag: "Tracked", paths: undefined, hasSubmodules: has(/^--recurse-submodules/) } as const

  switch (verb) {
    case "stash":
      if (first === "clear") return { _tag: "Stash", entry: undefined }
      return first === "drop" ? { _tag: "Stash", entry: operands[1] ?? "0" } : undefined
    case "worktree":
      return first === "remove" && has(FORCE) ? { _tag: "Tree", path: locate(cwd, operands[1] ?? UNKNOWN) } : undefined
    case "submodule":
      return (/^(deinit|update)$/.test(first) && has(FORCE)) || (first === "foreach" && has(/--hard\b|\bclean\b/))
        ? { _tag: "Submodules" }
        : undefined
    case "reset":
      return has(/^--hard$/) ? everything : undefined
    case "switch":
      return has(FORCE) || has(/^--discard-changes$/) ? everything : undefined
    case "clean":
      return has(FORCE) && !has(DRY_RUN)
        ? {
            _tag: "Untracked",
            paths: pathsOf(named.length ? named : ["."]),
            hasIgnored: has(option("[xX]")),
            hasOthers: !has(option("X")),
          }
        : undefined
    case "rm":
      return has(FORCE) && !has(/^--cached$/) && !has(DRY_RUN) ? { _tag: "Tracked", paths: pathsOf(named) } : undefined
    case "restore": {
      const isStaged = has(option("S", "staged"))
      if (isStaged && !has(option("W", "worktree"))) return undefined
      return {
        _tag: "Tracked",
        paths: pathsOf(named),
        isFromIndex: !isStaged && !has(/^(--source|-s)/),
        keepsConflicts,
      }
    }
    case "checkout": {
      const isFromIndex = afterDashes ? operands.length === 0 : operands.length === 1
      if (afterDashes && (afterDashes.length > 0 || isFromIndex))
        return { _tag: "Tracked", paths: pathsOf(afterDashes), isFromIndex, keepsConflicts }
      if (has(FORCE)) return everything
      if (afterDashes || has(/^(-[bBt]|--orphan|--track|--detach)$/) || operands.length === 0) return undefined
      // A lone word that can't be known is far more often a branch than a file.
      if (isFromIndex && first.includes(UNKNOWN)) return undefined
      return {
        _tag: "Tracked",
        paths: pathsOf(operands),
        isFromIndex,
        keepsConflicts,
        unlessRevision: isFromIndex ? first : undefined,
      }
    }
    default:
      return undefined
  }
}

/** What a git command would throw away. `earlier` are the commands before it in the line, which have yet to run. */
export const discardOf = (git: GitCommand, earlier: () => ReadonlyArray<SimpleCommand>): Discard | undefined => {
  const loss = lossOf(git)
  if (!loss) return undefined
  const verbs = earlier().flatMap((command) => asGit(command)?.verb ?? [])
  return {
    loss,
    cwd: git.cwd.startsWith(UNKNOWN) ? undefined : git.cwd,
    followsChange: verbs.some((verb) => !ONLY_READS.test(verb)),
    followsAdd: verbs.some((verb) => /^(add|stage|update-index)$/.test(verb)),
    followsClone: verbs.some((verb) => /^(clone|worktree)$/.test(verb)),
  }
}
