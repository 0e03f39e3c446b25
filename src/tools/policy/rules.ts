import { matchesGlob } from "../../domain/glob.ts"
import { isWithin } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Discard } from "../../workspace/changes/earlier-work.ts"
import { deletesProtected } from "./deletion.ts"
import { asGit, discardOf, rewritesRemote } from "./git-commands.ts"
import { readScript, SHELLS, type SimpleCommand } from "./shell.ts"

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
}

export interface Verdict {
  readonly rule: string
  readonly why: string
  /** Not even a person at the prompt can overrule it. */
  readonly isFinal?: true
  /** Present if the verdict stands only where this would take work from before the run. */
  readonly discard?: Discard
}

export interface CommandRules {
  /** `approvals.deny`, which nothing lifts. */
  readonly deny: ReadonlyArray<string>
  /** `command_allowlist`, which lifts the default rules for the commands that it matches. */
  readonly allow: ReadonlyArray<string>
  readonly appliesDefaults: boolean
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

/** In the run's own worktree only the stash and other worktrees are shared with the user's checkout. */
const isOwnToDiscard = ({ loss, cwd }: Discard, { worktree }: Surroundings): boolean =>
  worktree !== undefined &&
  cwd !== undefined &&
  isWithin(worktree, cwd) &&
  loss._tag !== "Stash" &&
  loss._tag !== "Tree"

const defaultVerdict = (
  command: SimpleCommand,
  earlier: () => ReadonlyArray<SimpleCommand>,
  surroundings: Surroundings,
): Verdict | undefined => {
  if (deletesProtected(command, surroundings))
    return {
      rule: "recursive_delete",
      why: "it recursively deletes something outside the working and temp folders, a home, or .git",
    }
  const git = asGit(command)
  const discard = git && discardOf(git, earlier)
  if (discard && !isOwnToDiscard(discard, surroundings))
    return { rule: "discard_work", why: "it may discard uncommitted work from before this run", discard }
  if (git && rewritesRemote(git)) return { rule: "force_push", why: "it rewrites or deletes a remote's history" }
  if (writesDisk(command)) return { rule: "disk_write", why: "it writes to a disk device" }
  return runsDownload(command) ? { rule: "download_to_shell", why: "it runs a download as a script" } : undefined
}

/** Why a command line must not run, if it must not. Pure: it runs nothing. Throws if the line can't be parsed. */
export const judgeCommand = (
  line: string,
  cwd: string,
  rules: CommandRules,
  surroundings: Surroundings,
): Array<Verdict> => {
  const { commands, phrases } = readScript(line, cwd, surroundings.env)
  const textOf = ({ words }: SimpleCommand): string => words.join(" ")
  const glob = rules.deny.find((each) => [...phrases, ...commands.map(textOf)].some((text) => matchesGlob(each, text)))
  if (glob !== undefined)
    return [{ rule: "approvals.deny", isFinal: true, why: `it matches "${glob}" in approvals.deny` }]
  return (rules.appliesDefaults ? commands : []).flatMap((command, at) => {
    const verdict = defaultVerdict(command, () => commands.slice(0, at), surroundings)
    return verdict && !rules.allow.some((each) => matchesGlob(each, textOf(command))) ? verdict : []
  })
}
