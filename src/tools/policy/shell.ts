import { basename, resolve } from "node:path"
import { type Command, forEachChild, parse, type SyntaxNode } from "unbash"
import type { Env } from "../../host/host.ts"
import { assign, expand, fields, type ShellState, UNKNOWN, variable } from "./words.ts"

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

export interface Script {
  /** Those inside substitutions, loops, wrappers, `sh -c` and `eval` included. */
  readonly commands: ReadonlyArray<SimpleCommand>
  /** Its commands, pipelines and lists as they are written, without comments or the text of here-documents. */
  readonly phrases: ReadonlyArray<string>
}

export const SHELLS = /^(ba|z|da|k|a|fi)?sh$/
const MAX_NESTING = 8
/** Past this many rounds of loops and calls of functions, each is read only once, with less known. */
const MAX_REPEATS = 500
const SETS_VARIABLES = /^(source|\.|eval|read|mapfile|readarray|getopts)$/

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

/** Nothing that a subshell does reaches its parent. */
const subshell = (shell: ShellState): ShellState => ({ ...shell, variables: new Map(shell.variables) })

/** For a function or a trap, which runs when more may have been set. */
const later = (shell: ShellState): ShellState => ({ ...subshell(shell), hasUnseenVariables: true })

/** Gives the function that undoes the assignments in front of a command. */
const savePrefixed = ({ prefix }: Command, { variables }: ShellState): (() => void) => {
  const saved = prefix.flatMap((each) =>
    each.type === "Assignment" ? { name: each.name, value: variables.get(each.name) } : [],
  )
  return () => {
    for (const { name, value } of saved)
      if (value === undefined) variables.delete(name)
      else variables.set(name, value)
  }
}

const unwrapped = ([name = "", ...args]: ReadonlyArray<string>): ReadonlyArray<string> | undefined => {
  if (!WRAPPERS.has(name) || (name === "command" && /^-[vV]/.test(args[0] ?? ""))) return undefined
  let at = 0
  while (/^-|^\w+=/.test(args[at] ?? "")) at += WRAPPERS.get(name)?.test(args[at] ?? "") ? 2 : 1
  return args.slice(name === "timeout" ? at + 1 : at)
}

export const locate = (cwd: string, path: string): string =>
  path.startsWith(UNKNOWN) || (cwd.startsWith(UNKNOWN) && !path.startsWith("/")) ? UNKNOWN : resolve(cwd, path)

/** What a script would run. */
export const readScript = (script: string, cwd: string, env: Env): Script => {
  const found: Array<SimpleCommand> = []
  const phrases = /#|<</.test(script) ? [] : [script.trim()]
  const functions = new Map<string, SyntaxNode>()
  let [downloads, repeats] = [0, 0]

  const run = (
    given: ReadonlyArray<string>,
    shell: ShellState,
    context: Omit<SimpleCommand, "words" | "cwd">,
    input: string,
    depth: number,
  ): void => {
    const words = [basename(given[0] ?? ""), ...given.slice(1)]
    const [name = "", ...args] = words
    found.push({ words, cwd: shell.cwd, ...context })
    if (SETS_VARIABLES.test(name)) shell.hasUnseenVariables = true
    if (name === "read") for (const arg of args) shell.variables.set(arg, UNKNOWN)
    if (name === "curl" || name === "wget") downloads++
    if (name === "cd" || name === "pushd" || name === "popd") {
      const target = args.find((arg) => !/^-./.test(arg)) ?? (name === "cd" ? variable("HOME", shell) : "-")
      shell.cwd = target === "-" || target.includes(UNKNOWN) ? UNKNOWN : locate(shell.cwd, target)
    }
    if (depth === MAX_NESTING) return
    const inner = unwrapped(words)
    if (inner) run(inner, shell, context, input, depth + 1)
    const body = functions.get(name)
    if (body && ++repeats <= MAX_REPEATS) visit(body, shell, false, depth + 1)
    if (name === "eval") visit(parse(args.join(" ")), shell, false, depth + 1)
    if (name === "trap") visit(parse(args[0] ?? ""), later(shell), false, depth + 1)
    if (!SHELLS.test(name)) return
    const flag = args.findIndex((arg) => /^-\w*c/.test(arg))
    const text = flag === -1 ? input : args.slice(flag + 1).find((arg) => !arg.startsWith("-"))
    visit(parse(text ?? ""), subshell(shell), false, depth + 1)
  }

  const visitCommand = (node: Command, shell: ShellState, isPipedDownload: boolean, depth: number): void => {
    const before = downloads
    // In `DIR=out rm -r $DIR/`, the assignment reaches neither the words beside it nor the commands after it.
    const restoreVariables = node.name ? savePrefixed(node, shell) : undefined
    const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((arg) =>
      arg.type === "Word" ? fields(arg, shell) : arg.text,
    )
    forEachChild(node, (child) => visit(child, shell, false, depth))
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
    restoreVariables?.()
  }

  const visit = (node: SyntaxNode, shell: ShellState, isPipedDownload: boolean, depth: number): void => {
    const before = downloads
    const visitChildren = (own: ShellState): void =>
      forEachChild(node, (child) => visit(child, own, isPipedDownload, depth))
    if (depth === 0 && (node.type === "Command" || node.type === "Pipeline" || node.type === "AndOr"))
      phrases.push(script.slice(node.pos, node.end))
    switch (node.type) {
      case "Command":
        visitCommand(node, shell, isPipedDownload, depth)
        break
      case "Pipeline":
        for (const stage of node.commands)
          visit(stage, node.commands.length > 1 ? subshell(shell) : shell, isPipedDownload || downloads > before, depth)
        break
      case "For":
      case "Select": {
        const values = node.wordlist?.flatMap((word) => fields(word, shell)) ?? []
        for (const value of values.length > 0 ? values : [UNKNOWN]) {
          const isLast = ++repeats > MAX_REPEATS
          assign(node.name.value, isLast ? UNKNOWN : value, shell)
          visitChildren(shell)
          if (isLast) break
        }
        break
      }
      case "Assignment":
        assign(node.name, node.value.type === "Word" && !node.append ? expand(node.value, shell) : UNKNOWN, shell)
        visitChildren(shell)
        break
      case "Function":
        functions.set(node.name.value, node.body)
        visitChildren(later(shell))
        break
      default:
        visitChildren(node.type === "Subshell" || node.type === "CommandExpansion" ? subshell(shell) : shell)
        break
    }
  }

  visit(parse(script), { cwd, env, variables: new Map(), hasUnseenVariables: false }, false, 0)
  return { commands: found, phrases }
}
