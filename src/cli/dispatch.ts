import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Cancellation } from "../domain/cancellation.ts"
import type { UsageError } from "../domain/errors.ts"
import { defect, EXIT } from "../domain/failure.ts"
import { VERSION } from "../domain/version.ts"
import type { Host } from "../host/host.ts"
import { diagnose, printLines } from "../sinks/stdio.ts"
import { chatFlags } from "./chat-flags.ts"
import { type Command, type CommandError, type Group, isCommand, type Outcome } from "./command.ts"
import { COMMANDS } from "./registry.ts"
import { firstWordAt, tokenize, withOptionalValues } from "./tokens.ts"

interface Found<A> {
  readonly value: A
  /** The word that named it; none for the default. */
  readonly word: string | undefined
  readonly rest: ReadonlyArray<string>
}

/** Takes the word at `at` out of the arguments, and looks it up. With no word, the table's first entry is meant. */
const lookUp = <A>(
  table: Readonly<Record<string, A>>,
  argv: ReadonlyArray<string>,
  at: number | undefined,
  group?: string,
): Effect.Effect<Found<A>, UsageError> => {
  const word = at === undefined ? undefined : argv[at]
  const value = Object.entries(table).find(([name]) => word === undefined || name === word)?.[1]
  return value
    ? Effect.succeed({ value, word, rest: argv.filter((_, index) => index !== at) })
    : Effect.flatMap(
        Effect.promise(() => import("./unknown-command.ts")),
        ({ unknownCommand }) => unknownCommand(group, word ?? "", Object.keys(table)),
      )
}

const pickFrom = (
  loaded: Command | Group,
  argv: ReadonlyArray<string>,
  name: string | undefined,
): Effect.Effect<Found<Command>, UsageError> => {
  if (isCommand(loaded)) return Effect.succeed({ value: loaded, word: undefined, rest: argv })
  return lookUp(loaded, argv, firstWordAt(argv, Object.values(loaded)[0]?.flags ?? chatFlags), name)
}

const execute = Effect.fnUntraced(function* (
  given: ReadonlyArray<string>,
): Effect.fn.Return<Outcome, CommandError, Cancellation | Host> {
  const argv =
    given[0] === "help" ? [...given.slice(1), "--help"] : withOptionalValues(given, chatFlags, Object.keys(COMMANDS))
  if (["--version", "-V", "version"].includes(argv[0] ?? ""))
    return yield* Effect.as(printLines([`hermes-headless ${VERSION}`]), { code: EXIT.done })
  const top = yield* lookUp(COMMANDS, argv, argv[0] === "chat" ? 0 : firstWordAt(argv, chatFlags))
  const loaded = yield* Effect.promise(top.value.load)
  const { value: command, word, rest } = yield* pickFrom(loaded, top.rest, top.word)
  const tokens = yield* tokenize(rest, command.flags)
  if (!tokens.flags.has("--help")) return yield* command.run(tokens)

  const help = yield* Effect.promise(() => import("./help.ts"))
  const name = ["hermes", top.word, word].filter(Boolean).join(" ")
  const isAboutGroup = !isCommand(loaded) && word === undefined
  yield* printLines(
    top.word === undefined
      ? help.overview(COMMANDS)
      : isAboutGroup
        ? help.groupHelp(name, loaded)
        : help.commandHelp(name, command),
  )
  return { code: EXIT.done }
})

const complain = (cause: Cause.Cause<CommandError>): Outcome => {
  const error = Option.getOrElse(Cause.failureOption(cause), () => defect(Cause.squash(cause)))
  // A reader that has seen enough, such as `head`, is nothing to complain of.
  if (!error.message.includes("EPIPE")) diagnose(`hermes: ${error.message}`)
  if (error._tag === "UsageError") diagnose("Add --help to see how the command is used.")
  return {
    code: error._tag === "UsageError" ? EXIT.usage : error._tag === "Interrupted" ? EXIT.interrupted : EXIT.failed,
  }
}

/** Runs a command line. It never fails: every error becomes a sentence on stderr and an exit code. */
export const dispatch = (argv: ReadonlyArray<string>): Effect.Effect<Outcome, never, Cancellation | Host> =>
  Effect.catchAllCause(execute(argv), (cause) => Effect.sync(() => complain(cause)))
