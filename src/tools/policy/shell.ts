import { basename, resolve } from "node:path"
import { type Command, forEachChild, parse, type SyntaxNode, type Word, type WordPart } from "unbash"
import type { Env } from "../../host/host.ts"

/** Stands for text that only running the command would give. */
export const UNKNOWN = "\0"

export interface SimpleCommand {
  /** Expanded as far as can be known. The first is the program's bare name. */
  readonly words: ReadonlyArray<string>
  /** Begins with `UNKNOWN` after a `cd` that can't be followed. */
  readonly cwd: string
  /** The files that output is redirected to. */
  readonly outputs: ReadonlyArray<string>
  /** Its input or one of its arguments comes from curl or wget. */
  readonly takesDownload: boolean
}

interface Shell {
  cwd: string
  readonly variables: Map<string, string>
}

export const SHELLS = /^(ba|z|da|k|a|fi)?sh$/
const MAX_NESTING = 8

/** Programs that run their arguments, with the options of each that take a value. */
const WRAPPERS = new Map<string, RegExp | undefined>([
  ["sudo", /^-[ugCDhpRrTtU]$/],
  ["doas", /^-[uC]$/],
  ["env", /^-[uC]$/],
  ["nice", /^-n$/],
  ["timeout", /^-[sk]$/],
  ["xargs", /^-[adEILnPs]$/],
  ["stdbuf", /^-[ioe]$/],
  ...["nohup", "setsid", "command", "builtin", "exec", "time", "busybox"].map((name) => [name, undefined] as const),
])

const unwrapped = ([name = "", ...args]: ReadonlyArray<string>): ReadonlyArray<string> | undefined => {
  if (!WRAPPERS.has(name) || (name === "command" && /^-[vV]/.test(args[0] ?? ""))) return undefined
  let at = 0
  while (/^-|^\w+=/.test(args[at] ?? "")) at += WRAPPERS.get(name)?.test(args[at] ?? "") ? 2 : 1
  return args.slice(name === "timeout" ? at + 1 : at)
}

export const locate = (cwd: string, path: string): string =>
  path.startsWith(UNKNOWN) || (cwd.startsWith(UNKNOWN) && !path.startsWith("/")) ? UNKNOWN : resolve(cwd, path)

/** Every simple command that a script would run, those inside substitutions, wrappers, `sh -c` and `eval` included. */
export const simpleCommands = (script: string, cwd: string, env: Env): Array<SimpleCommand> => {
  const found: Array<SimpleCommand> = []
  const setsVariablesUnseen = /\b(source|eval|read|mapfile|getopts)\b|(^|[\s;&])\.\s/.test(script)
  let downloads = 0

  // An unset variable is empty, which is how `rm -rf $DIR/` comes to mean the root.
  const variable = (name: string, shell: Shell): string =>
    name === "PWD"
      ? shell.cwd
      : (shell.variables.get(name) ??
        env[name] ??
        (setsVariablesUnseen || !/^[a-z_]\w+$|^[a-z]$/i.test(name) ? UNKNOWN : ""))

  const expandPart = (part: WordPart, shell: Shell): string => {
    if ("value" in part) return part.value
    if (part.type === "DoubleQuoted") return part.parts.map((inner) => expandPart(inner, shell)).join("")
    if (part.type === "BraceExpansion") return part.text
    if (part.type === "SimpleExpansion") return variable(part.text.slice(1), shell)
    if (part.type !== "ParameterExpansion") return /^(\$\(|`)pwd[)`]$/.test(part.text) ? shell.cwd : UNKNOWN
    if (part.prefix || part.index) return UNKNOWN
    const value = variable(part.parameter, shell)
    return !part.operation || (part.operation.type === "Default" && !part.operation.operator.includes("+") && value)
      ? value
      : UNKNOWN
  }

  const expand = (word: Word, shell: Shell): string => {
    const text = word.parts ? word.parts.map((part) => expandPart(part, shell)).join("") : word.value
    return /^~(\/|$)/.test(word.text) ? variable("HOME", shell) + text.slice(1) : text
  }

  const fields = (word: Word, shell: Shell): Array<string> => {
    const text = expand(word, shell)
    const braces = word.parts?.some((part) => part.type === "BraceExpansion")
      ? text.match(/^([^{]*)\{([^{}]*)\}(.*)$/)
      : null
    if (braces) return (braces[2] ?? "").split(",").map((choice) => braces[1] + choice + braces[3])
    return /^\$\{?\w+\}?$/.test(word.text) ? text.split(/\s+/).filter(Boolean) : [text]
  }

  const run = (
    given: ReadonlyArray<string>,
    shell: Shell,
    context: Omit<SimpleCommand, "words" | "cwd">,
    input: string,
    depth: number,
  ): void => {
    const words = [basename(given[0] ?? ""), ...given.slice(1)]
    const [name = "", ...args] = words
    found.push({ words, cwd: shell.cwd, ...context })
    if (name === "curl" || name === "wget") downloads++
    if (name === "cd" || name === "pushd" || name === "popd") {
      const target = args.find((arg) => !/^-./.test(arg)) ?? (name === "cd" ? variable("HOME", shell) : "-")
      shell.cwd = target === "-" || target.includes(UNKNOWN) ? UNKNOWN : locate(shell.cwd, target)
    }
    if (depth === MAX_NESTING) return
    const inner = unwrapped(words)
    if (inner) run(inner, shell, context, input, depth + 1)
    if (name === "eval") visit(parse(args.join(" ")), shell, false, depth + 1)
    if (!SHELLS.test(name)) return
    const flag = args.findIndex((arg) => /^-\w*c/.test(arg))
    visit(
      parse(flag === -1 ? input : (args.slice(flag + 1).find((arg) => !arg.startsWith("-")) ?? "")),
      { ...shell },
      false,
      depth + 1,
    )
  }

  const visitCommand = (node: Command, shell: Shell, isPipedDownload: boolean, depth: number): void => {
    const before = downloads
    forEachChild(node, (child) => visit(child, shell, false, depth))
    const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((arg) =>
      arg.type === "Word" ? fields(arg, shell) : arg.text,
    )
    const outputs = node.redirects.flatMap((each) =>
      each.type === "Redirect" && each.operator.includes(">") && each.target ? expand(each.target, shell) : [],
    )
    const input = node.redirects.map((each) =>
      each.type === "HereDoc"
        ? each.body.text
        : each.type === "HereString" && each.target
          ? expand(each.target, shell)
          : "",
    )
    run(words, shell, { outputs, takesDownload: isPipedDownload || downloads > before }, input.join("\n"), depth)
  }

  const visit = (node: SyntaxNode, shell: Shell, isPipedDownload: boolean, depth: number): void => {
    const before = downloads
    if (node.type === "Command") visitCommand(node, shell, isPipedDownload, depth)
    else if (node.type === "Pipeline")
      for (const stage of node.commands)
        visit(stage, node.commands.length > 1 ? { ...shell } : shell, isPipedDownload || downloads > before, depth)
    else {
      if (node.type === "Assignment")
        shell.variables.set(node.name, node.value.type === "Word" && !node.append ? expand(node.value, shell) : UNKNOWN)
      if (node.type === "For" || node.type === "Select") shell.variables.set(node.name.value, UNKNOWN)
      const own = node.type === "Subshell" || node.type === "CommandExpansion" ? { ...shell } : shell
      forEachChild(node, (child) => visit(child, own, isPipedDownload, depth))
    }
  }

  visit(parse(script), { cwd, variables: new Map() }, false, 0)
  return found
}
