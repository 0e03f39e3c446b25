import { basename, dirname, join } from "node:path"
import * as Arr from "effect/Array"
import { matchesGlob } from "../../domain/glob.ts"
import { isWithin } from "../../host/files.ts"
import type { Surroundings } from "./rules.ts"
import { locate, type SimpleCommand } from "./shell.ts"
import { splitAtDashes, UNKNOWN } from "./words.ts"

/** Tests with which `find` picks some files, and not whole trees. */
const FIND_TESTS =
  / -(i?l?name|i?path|i?regex|i?wholename|[acm](time|min)|[ac]?newer\w*|size|empty|(no)?(user|group)|perm|xtype|type [lps]|maxdepth 1 -type f|type f -maxdepth 1) /

const targetsOfFind = (args: ReadonlyArray<string>): ReadonlyArray<string> => {
  const expression = ` ${args.join(" ")} `
  if (!/ -(delete|exec(dir)? (\S*\/)?rm) /.test(expression)) return []
  const rest = args.filter((arg) => !/^-[HLP]$/.test(arg))
  const starts = Arr.takeWhile(rest, (arg) => !/^[-(!]/.test(arg))
  const picksGit = / -name \.git /.test(expression) && !/ (-o|-or|-not|!) /.test(expression)
  const picked = picksGit ? "/.git" : FIND_TESTS.test(expression) ? `/${UNKNOWN}` : ""
  return (starts.length > 0 ? starts : ["."]).map((start) => start + picked)
}

const targetsOfRm = (args: ReadonlyArray<string>): ReadonlyArray<string> => {
  const [before, after = []] = splitAtDashes(args)
  const isRecursive = before.some((arg) => /^(-[a-z]*r|--r)/i.test(arg))
  return isRecursive ? [...before.filter((arg) => !arg.startsWith("-")), ...after].filter(Boolean) : []
}

/** The paths, which may be globs, that a command deletes with all that is in them. */
const targetsOf = ({ words: [name, ...args] }: SimpleCommand): ReadonlyArray<string> =>
  name === "find" ? targetsOfFind(args) : name === "rm" ? targetsOfRm(args) : []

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
