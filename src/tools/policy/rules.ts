import { matchesGlob } from "../../domain/glob.ts"
import { isWithin } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import { deletesProtected } from "./deletion.ts"
import { locate, SHELLS, type SimpleCommand, simpleCommands } from "./shell.ts"

/** All that the rules know of the machine. Folders are real paths. */
export interface Surroundings {
  readonly cwd: string
  readonly gitRoot: string | undefined
  readonly userHome: string
  readonly hermesHome: string
  readonly tempFolders: ReadonlyArray<string>
  /** The run's own worktree, where there is no uncommitted work but the run's. */
  readonly worktree: string | undefined
  readonly env: Env
  readonly realPath: (path: string) => string
  readonly exists: (path: string) => boolean
}

export interface Verdict {
  readonly rule: string
  readonly why: string
  /** Not even a person at the prompt can overrule it. */
  readonly isFinal?: true
}

export interface CommandRules {
  /** `approvals.deny`, which nothing lifts. */
  readonly deny: ReadonlyArray<string>
  /** `command_allowlist`, which lifts the default rules for the commands that it matches. */
  readonly allow: ReadonlyArray<string>
  readonly appliesDefaults: boolean
}

interface GitCommand {
  readonly verb: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly has: (option: RegExp) => boolean
}

const asGit = ({ words, cwd: start }: SimpleCommand): GitCommand | undefined => {
  if (words[0] !== "git") return undefined
  let [at, cwd] = [1, start]
  for (; words[at]?.startsWith("-"); at++) {
    if (words[at] === "-C") cwd = locate(cwd, words[at + 1] ?? ".")
    if (/^(-[Cc]|--git-dir|--work-tree)$/.test(words[at] ?? "")) at++
  }
  const args = words.slice(at + 1)
  return { verb: words[at] ?? "", args, cwd, has: (option) => args.some((arg) => option.test(arg)) }
}

const FORCE = /^(--force|-[a-zA-Z]*f[a-zA-Z]*)$/
const DRY_RUN = /^(--dry-run|-[a-zA-Z]*n[a-zA-Z]*)$/

const discardsWork = ({ verb, args, cwd, has }: GitCommand, { exists, worktree }: Surroundings): boolean => {
  // The stash and other worktrees are shared with the user's checkout.
  if (verb === "stash") return args[0] === "drop" || args[0] === "clear"
  if (verb === "worktree") return args[0] === "remove" && has(FORCE)
  if (worktree !== undefined && isWithin(worktree, cwd)) return false
  if (verb === "reset") return has(/^--hard$/)
  if (verb === "clean") return has(FORCE) && !has(DRY_RUN)
  if (verb === "switch") return has(FORCE) || has(/^--discard-changes$/)
  if (has(/^--(ours|theirs)$/)) return false
  if (verb === "restore") return !has(/^(--staged|-[a-zA-Z]*S[a-zA-Z]*)$/) || has(/^(--worktree|-[a-zA-Z]*W[a-zA-Z]*)$/)
  if (verb !== "checkout") return false
  const operands = has(/^(-[bB]|--orphan)$/) ? [] : args.filter((arg) => !arg.startsWith("-"))
  const namesFiles = operands.length > 1 || operands.some((arg) => arg.includes("*") || exists(locate(cwd, arg)))
  return has(FORCE) || args.slice(0, -1).includes("--") || namesFiles
}

const DISK = /^\/dev\/([shv]d|xvd|nvme|mmcblk|r?disk|md|dm-|mapper\/|loop)/

const writesDisk = ({ words: [name = "", ...args], outputs }: SimpleCommand): boolean => {
  if (outputs.some((path) => DISK.test(path))) return true
  if (name === "dd") return args.some((arg) => arg.startsWith("of=") && DISK.test(arg.slice(3)))
  if (name === "cp") return DISK.test(args.at(-1) ?? "")
  const isDiskTool = /^(mkfs(\..*)?|mke2fs|mkswap|wipefs|blkdiscard|shred|tee|s?[fg]disk|parted)$/.test(name)
  return isDiskTool && args.some((arg) => DISK.test(arg)) && !args.some((arg) => /^(-l|--list|print)$/.test(arg))
}

const runsDownload = ({ words: [name = "", ...args], takesDownload }: SimpleCommand): boolean => {
  if (!takesDownload) return false
  const script = args.includes("-s") ? undefined : args.find((arg) => !arg.startsWith("-"))
  return (
    /^(eval|source|\.)$/.test(name) ||
    (SHELLS.test(name) && (script === undefined || /^(\0|\/dev\/stdin)/.test(script)))
  )
}

const defaultVerdict = (command: SimpleCommand, surroundings: Surroundings): Verdict | undefined => {
  const git = asGit(command)
  if (deletesProtected(command, surroundings))
    return {
      rule: "recursive_delete",
      why: "it recursively deletes something outside the working and temp folders, a home, or .git",
    }
  if (git && discardsWork(git, surroundings)) return { rule: "discard_work", why: "it discards uncommitted work" }
  if (git?.verb === "push" && (git.has(FORCE) || git.has(/^(--force-with-lease|--mirror$|\+)/)) && !git.has(DRY_RUN))
    return { rule: "force_push", why: "it rewrites a remote's history" }
  if (writesDisk(command)) return { rule: "disk_write", why: "it writes to a disk device" }
  return runsDownload(command) ? { rule: "download_to_shell", why: "it runs a download as a script" } : undefined
}

/** Why a command line must not run, if it must not. Pure: it runs nothing. */
export const judgeCommand = (
  line: string,
  cwd: string,
  rules: CommandRules,
  surroundings: Surroundings,
): Verdict | undefined => {
  const commands = simpleCommands(line, cwd, surroundings.env)
  const texts = [line.trim(), ...commands.map(({ words }) => words.join(" "))]
  const glob = rules.deny.find((each) => texts.some((text) => matchesGlob(each, text)))
  if (glob !== undefined)
    return { rule: "approvals.deny", isFinal: true, why: `it matches "${glob}" in approvals.deny` }
  for (const command of rules.appliesDefaults ? commands : []) {
    const verdict = defaultVerdict(command, surroundings)
    if (verdict && !rules.allow.some((each) => matchesGlob(each, command.words.join(" ")))) return verdict
  }
  return undefined
}
