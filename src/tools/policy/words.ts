import type { ParameterExpansionPart, Word, WordPart } from "unbash"
import type { Env } from "../../host/host.ts"

/** Stands for text that only running the command would give. */
export const UNKNOWN = "\0"

/** What is known of a shell at one point of a script. */
export interface ShellState {
  cwd: string
  readonly env: Env
  readonly variables: Map<string, string>
  /** After `source` or `read`, say, a variable that we never saw set need not be empty. */
  hasUnseenVariables: boolean
}

/** No path is longer, and a value that doubles again and again must not fill the memory. */
const MAX_VALUE_CHARS = 4096

export const assign = (name: string, value: string, shell: ShellState): void => {
  shell.variables.set(name, value.length > MAX_VALUE_CHARS ? UNKNOWN : value)
}

/** An unset variable is empty, which is how `rm -rf $DIR/` comes to mean the root. */
export const variable = (name: string, shell: ShellState): string => {
  if (name === "PWD") return shell.cwd
  const isSetByShell = !/^[a-z_]\w+$|^[a-z]$/i.test(name) || /^(RANDOM|OLDPWD|E?UID|PPID|HOSTNAME|BASH\w*)$/.test(name)
  const inherited = Object.hasOwn(shell.env, name) ? shell.env[name] : undefined
  return shell.variables.get(name) ?? inherited ?? (shell.hasUnseenVariables || isSetByShell ? UNKNOWN : "")
}

const parameter = (
  { parameter: name, prefix, index, operation }: ParameterExpansionPart,
  shell: ShellState,
): string => {
  if (prefix || index) return UNKNOWN
  const value = variable(name, shell)
  if (!operation) return value
  if (operation.type !== "Default" || operation.operator.includes("+")) return UNKNOWN
  if (value) return value
  if (operation.operator.includes("?")) return UNKNOWN
  const fallback = expand(operation.operand, shell)
  if (operation.operator.includes("=")) assign(name, fallback, shell)
  return fallback
}

const expandPart = (part: WordPart, shell: ShellState): string => {
  if ("value" in part) return part.value
  if (part.type === "DoubleQuoted") return part.parts.map((inner) => expandPart(inner, shell)).join("")
  if (part.type === "BraceExpansion") return part.text
  if (part.type === "SimpleExpansion") return variable(part.text.slice(1), shell)
  if (part.type === "ParameterExpansion") return parameter(part, shell)
  return /^(\$\(|`)pwd[)`]$/.test(part.text) ? shell.cwd : UNKNOWN
}

export const expand = (word: Word, shell: ShellState): string => {
  const text = word.parts ? word.parts.map((part) => expandPart(part, shell)).join("") : word.value
  return /^~(\/|$)/.test(word.text) ? variable("HOME", shell) + text.slice(1) : text
}

/** The arguments before `--`, where options may be, and those after it if there is one. */
export const splitAtDashes = (
  args: ReadonlyArray<string>,
): readonly [ReadonlyArray<string>, ReadonlyArray<string> | undefined] => {
  const end = args.indexOf("--")
  return end === -1 ? [args, undefined] : [args.slice(0, end), args.slice(end + 1)]
}

/** The arguments that a word becomes. */
export const fields = (word: Word, shell: ShellState): Array<string> => {
  const text = expand(word, shell)
  const braces = word.parts?.some((part) => part.type === "BraceExpansion")
    ? text.match(/^([^{]*)\{([^{}]*)\}(.*)$/)
    : null
  if (braces) return (braces[2] ?? "").split(",").map((choice) => braces[1] + choice + braces[3])
  return /^\$\{?\w+\}?$/.test(word.text) ? text.split(/\s+/).filter(Boolean) : [text]
}
