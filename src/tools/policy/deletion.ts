import { basename, dirname, join } from "node:path"
import { matchesGlob } from "../../domain/glob.ts"
import { isWithin } from "../../host/files.ts"
import type { Surroundings } from "./rules.ts"
import { locate, type SimpleCommand } from "./shell.ts"
import { UNKNOWN } from "./words.ts"

/** Tests with which `find` picks some files, and not whole trees. */
const FIND_TESTS =
  / -(i?l?name|i?path|i?regex|i?wholename|[acm](time|min)|[ac]?newer\w*|size|empty|(no)?(user|group)|perm|xtype|type [lps]|maxdepth 1 -type f|type f -maxdepth 1)( |$)/

/** The paths, which may be globs, that a command deletes with all that is in them. */
const targetsOf = ({ words: [name, ...args] }: SimpleCommand): ReadonlyArray<string> => {
  if (name === "find") {
    const deletes = args.some(
      (arg, at) => arg === "-delete" || (/^-exec(dir)?$/.test(arg) && basename(args[at + 1] ?? "") === "rm"),
    )
    const rest = args.filter((arg) => !/^-[HLP]$/.test(arg))
    const starts = rest.slice(
      0,
      rest.findIndex((arg) => /^[-(!]/.test(arg)),
    )
    const isChoosy = FIND_TESTS.test(` ${args.join(" ")}`)
    return deletes ? (starts.length ? starts : ["."]).map((start) => (isChoosy ? `${start}/${UNKNOWN}` : start)) : []
  }
  const end = args.includes("--") ? args.indexOf("--") : args.length
  const isRecursive = name === "rm" && args.slice(0, end).some((arg) => /^(-[a-z]*r|--r)/i.test(arg))
  return isRecursive ? args.filter((arg, at) => arg !== "" && (at > end || !arg.startsWith("-"))) : []
}

/** Whether deleting what `pattern` names takes `path` with it. As in the shell, a wildcard skips dotted names. */
const takes = (pattern: string, path: string): boolean => {
  const parts = path.split("/").filter(Boolean)
  return pattern
    .split("/")
    .filter(Boolean)
    .every((glob, at) => {
      const part = parts[at]
      if (part === undefined || !/[*?[]/.test(glob)) return part === glob
      return part.startsWith(".") === glob.startsWith(".") && matchesGlob(glob, part)
    })
}

const isProtected = (target: string, { cwd, userHome, hermesHome, gitRoot, tempFolders }: Surroundings): boolean => {
  if (takes(target.replace(/\/\*$/, ""), userHome) || takes(target, hermesHome)) return true
  if (gitRoot !== undefined && takes(target, join(gitRoot, ".git"))) return true
  const isInWork = isWithin(cwd, target)
  if ((isInWork ? target.slice(cwd.length) : target).split("/").includes(".git")) return true
  if (isWithin(hermesHome, target)) return !(isInWork && cwd !== hermesHome && isWithin(hermesHome, cwd))
  return !isInWork && !tempFolders.some((temp) => temp !== target && isWithin(temp, target))
}

export const deletesProtected = (command: SimpleCommand, surroundings: Surroundings): boolean =>
  targetsOf(command).some((given) => {
    const path = locate(command.cwd, given)
    if (path === UNKNOWN) return given.split("/").includes(".git")
    // A link at the end is deleted, not followed, unless a slash comes after it.
    const real = given.endsWith("/")
      ? surroundings.realPath(path)
      : join(surroundings.realPath(dirname(path)), basename(path))
    return isProtected(real, surroundings)
  })
