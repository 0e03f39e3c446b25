import { basename, dirname, relative } from "node:path"
import picomatch from "picomatch"
import { isWithin } from "../../host/files.ts"
import type { Query } from "./query.ts"

// Globs mean what they do in ripgrep, but are matched here, because its `--glob` overrides .gitignore.

export interface FileFilter {
  /** Spares ripgrep most of the files that `accepts` would refuse. */
  readonly flags: ReadonlyArray<string>
  readonly accepts: (file: string) => boolean
}

/** Without a slash, a glob is for a name at any depth. With one, it starts at the working or the searched folder. */
const matcherOf = (glob: string, folders: ReadonlyArray<string>, nocase: boolean): ((path: string) => boolean) => {
  const options = { dot: true, posix: true, noextglob: true, nonegate: true, nocase }
  const literalGroups = glob.replace(/\\.|[()|]/g, (each) => (each.length > 1 ? each : `\\${each}`))
  const fits = picomatch(literalGroups, options)
  if (!glob.includes("/")) return (path) => fits(basename(path))
  const fitsFromRoot = picomatch(literalGroups.replace(/^\/(?=.)/, ""), options)
  return (path) =>
    (glob.startsWith("/") && fits(path)) || folders.some((folder) => fitsFromRoot(relative(folder, path)))
}

export const filterOf = (glob: string | undefined, cwd: string, root: string, ignoresCase = false): FileFilter => {
  if (!glob || glob === "!") return { flags: [], accepts: () => true }
  if (glob.startsWith("!")) {
    const fits = matcherOf(glob.slice(1).replace(/(?<=.)\/$/, ""), [cwd, root], ignoresCase)
    const isExcluded = (path: string): boolean =>
      path !== root && isWithin(root, path) && (fits(path) || isExcluded(dirname(path)))
    return { flags: [], accepts: (file) => !isExcluded(file) }
  }
  const whole = glob.endsWith("/") ? `${glob}**` : glob
  const isPlainName = !ignoresCase && !/\{[^}]*[/{]/.test(whole) && /^[\w.*?{},-]+$/.test(basename(whole))
  return {
    flags: isPlainName ? ["--type-add", `wanted:${basename(whole)}`, "--type", "wanted"] : [],
    accepts: matcherOf(whole, [cwd, root], ignoresCase),
  }
}

/** A pattern for names that has no wildcard is a part of a name, or of a path. */
export const nameFilterOf = ({ pattern, path, ignoresCase, isLiteral }: Query, cwd: string): FileFilter => {
  if (!isLiteral && /^!|[*?[{]/.test(pattern)) return filterOf(pattern === ".*" ? "*" : pattern, cwd, path, ignoresCase)
  const folded = (text: string): string => (ignoresCase ? text.toLowerCase() : text)
  const part = folded(pattern.replace(/^\.(\/|$)/, ""))
  return { flags: [], accepts: (file) => folded(part.includes("/") ? file : basename(file)).includes(part) }
}
