import { parseArgs } from "node:util"
import * as AutoCorrect from "@effect/cli/AutoCorrect"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Either from "effect/Either"
import { UsageError } from "../domain/errors.ts"
import type { Flag, Flags } from "./flags.ts"

// @effect/cli declares, validates and describes our flags, but its tokenizer can't take a query as typed (newlines,
// leading dashes), flags on either side of a command, or clusters. Node's can.

export const CLI_CONFIG: CliConfig.CliConfig = CliConfig.make({ isCaseSensitive: true })

export interface Tokens {
  /** By long name, with its dashes. A toggle's list is empty. */
  readonly flags: Map<string, Array<string>>
  readonly positionals: Array<string>
}

export const flagNames = (flags: Flags): Array<string> => Object.values(flags).map(({ name }) => `--${name}`)

const scan = (
  argv: ReadonlyArray<string>,
  flags: ReadonlyArray<Flag<unknown>>,
): NonNullable<ReturnType<typeof parseArgs>["tokens"]> => {
  // `parseArgs` validates every option that it is told of, and a run gives a few of many.
  const given = flags.filter(({ name, short }) => short || argv.some((arg) => arg.startsWith(`--${name}`)))
  const options = given.map(
    ({ name, short, takesValue }) =>
      [name, { type: takesValue ? "string" : "boolean", ...(short && { short }) }] as const,
  )
  return parseArgs({ args: [...argv], options: Object.fromEntries(options), strict: false, tokens: true }).tokens
}

/** Where the first argument is that is neither a flag nor a flag's value. */
export const firstWordAt = (argv: ReadonlyArray<string>, flags: Flags): number | undefined =>
  scan(argv, Object.values(flags)).find(({ kind }) => kind === "positional")?.index

/** Upstream's toggles that may take a value, and the flag that each then stands for. */
const WITH_VALUE: Readonly<Record<string, string>> = { continue: "resume", oneshot: "prompt" }

/** `chat`'s arguments, with `-c NAME` and `--oneshot PROMPT` spelled as flags that always take a value. */
export const withOptionalValues = (
  argv: ReadonlyArray<string>,
  flags: Flags,
  commands: ReadonlyArray<string>,
): ReadonlyArray<string> => {
  if (!argv.some((arg) => /^(-[a-zA-Z]*c$|--(continue|oneshot)\b)/.test(arg))) return argv
  const tokens = scan(argv, Object.values(flags))
  const words = tokens.flatMap((token) => (token.kind === "positional" ? token : []))
  const command = words.find(({ value }) => commands.includes(value))
  if (command && command.value !== "chat") return argv
  const result = argv.map((arg) => [arg])
  tokens.forEach((token, at) => {
    if (token.kind !== "option" || !Object.hasOwn(WITH_VALUE, token.name)) return
    const word = words.find((each) => each === tokens[at + 1] && each !== command)
    const value = token.value ?? word?.value
    if (value === undefined) return
    // What is left of a cluster such as `-Qc`.
    const others = argv[token.index]?.match(/^(-\w+)\w$/)?.[1] ?? []
    result[token.index] = [others, `--${WITH_VALUE[token.name]}=${value}`].flat()
    if (word && token.value === undefined) result[word.index] = []
  })
  return result.flat()
}

export const didYouMean = (typed: string, known: ReadonlyArray<string>): string => {
  const distanceTo = (name: string): number =>
    typed.length > 4 && name.startsWith(typed)
      ? 1
      : AutoCorrect.levensteinDistance(typed.slice(0, 40), name, CliConfig.defaultConfig)
  const [nearest] = known.filter((name) => distanceTo(name) <= 2).sort((a, b) => distanceTo(a) - distanceTo(b))
  return nearest && typed.length > 2 ? ` Did you mean ${nearest}?` : ""
}

/** These take any text, even none or what looks like a flag. */
const FREE_TEXT = ["query", "prompt", "body"]

/** Of a flag that doesn't repeat, the last value counts. */
export const tokenize = (argv: ReadonlyArray<string>, flags: Flags): Either.Either<Tokens, UsageError> => {
  const known = Object.values(flags)
  const tokens: Tokens = { flags: new Map(), positionals: [] }
  for (const token of scan(argv, known)) {
    if (token.kind === "positional") tokens.positionals.push(token.value)
    if (token.kind !== "option") continue
    const { rawName, value, inlineValue } = token
    const flag = known.find(({ name }) => name === token.name)
    if (!flag && rawName === "--dev")
      return Either.left(new UsageError({ message: "--dev runs Hermes Agent's TUI from source. Leave it out." }))
    if (!flag)
      return Either.left(
        new UsageError({ message: `Unknown flag ${rawName}.${didYouMean(rawName, flagNames(flags))}` }),
      )
    const isAnotherFlag =
      !inlineValue && known.some(({ name, short }) => value?.split("=")[0] === `--${name}` || value === `-${short}`)
    // An empty value is most often an unset variable, and `--verify ""` must not pass for a check.
    const isMissing = value === undefined || (!FREE_TEXT.includes(flag.name) && (isAnotherFlag || value.trim() === ""))
    if (flag.takesValue && isMissing) return Either.left(new UsageError({ message: `${rawName} needs a value.` }))
    const earlier = flag.repeats ? (tokens.flags.get(`--${flag.name}`) ?? []) : []
    tokens.flags.set(`--${flag.name}`, value === undefined ? earlier : [...earlier, value])
  }
  return Either.right(tokens)
}
