import * as Args from "@effect/cli/Args"
import * as Options from "@effect/cli/Options"
import type { ValidationError } from "@effect/cli/ValidationError"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Path from "@effect/platform/Path"
import * as Terminal from "@effect/platform/Terminal"
import * as Effect from "effect/Effect"
import * as HashMap from "effect/HashMap"
import * as Record from "effect/Record"
import type * as Scope from "effect/Scope"
import { Cancellation } from "../domain/cancellation.ts"
import type { Refused, SystemError } from "../domain/errors.ts"
import { UsageError, usageError } from "../domain/errors.ts"
import type { Failure } from "../domain/failure.ts"
import type { Host } from "../host/host.ts"
import { makeProcesses, Processes } from "../host/processes.ts"
import type { Flags, ValuesOf } from "./flags.ts"
import { toggle } from "./flags.ts"
import { CLI_CONFIG, type Tokens } from "./tokens.ts"

export interface Outcome {
  readonly code: number
  /** The status is read from a stream too, so the process must exit with it and not die by a signal. */
  readonly isForPrograms?: boolean
}

export type CommandError = UsageError | Refused | SystemError | Failure

export interface Command {
  readonly summary: string
  /** Closes the command's help. */
  readonly notes?: string | undefined
  readonly flags: Flags
  readonly args: Args.Args<unknown>
  readonly run: (tokens: Tokens) => Effect.Effect<Outcome, CommandError, Cancellation | Host>
}

/** A command with subcommands. The first is the default. */
export type Group = Readonly<Record<string, Command>>

export type Registry = Readonly<
  Record<string, { readonly summary: string; readonly load: () => Promise<Command | Group> }>
>

export const isCommand = (loaded: Command | Group): loaded is Command => typeof loaded.run === "function"

interface Definition<Given extends Flags, Words, Result, R> {
  readonly summary: string
  readonly notes?: string
  readonly flags: Given
  readonly args: Args.Args<Words>
  readonly run: (flags: ValuesOf<Given>, args: Words) => Effect.Effect<Result, CommandError, R>
}

type Platform = FileSystem.FileSystem | Path.Path | Terminal.Terminal

const absent = Effect.dieMessage("No flag prompts.")
const noTerminal: Terminal.Terminal = {
  columns: absent,
  rows: absent,
  isTTY: absent,
  readInput: absent,
  readLine: absent,
  display: () => absent,
}

/** @effect/cli's types ask for these, for path flags and prompts. We declare neither, so we don't load the real ones. */
const withoutPlatform = <A, E>(parse: Effect.Effect<A, E, Platform>): Effect.Effect<A, E> =>
  parse.pipe(
    Effect.provideService(FileSystem.FileSystem, FileSystem.makeNoop({})),
    Effect.provide(Path.layer),
    Effect.provideService(Terminal.Terminal, noTerminal),
  )

function valuesOf<Given extends Flags>(
  flags: Given,
  tokens: Tokens,
): Effect.Effect<ValuesOf<Given>, ValidationError, Platform>
function valuesOf(flags: Flags, tokens: Tokens): Effect.Effect<ValuesOf<Flags>, ValidationError, Platform> {
  const given = HashMap.fromIterable(tokens.flags)
  const present = Record.filter(flags, ({ name }) => tokens.flags.has(`--${name}`))
  return Effect.map(
    Effect.all(Record.map(present, ({ option }) => Options.parse(option(), given, CLI_CONFIG))),
    (values) => ({ ...Record.map(flags, ({ whenAbsent }) => whenAbsent), ...values }),
  )
}

const help = toggle("-h, --help", "Show this help")

/** A command that deals with signals itself. */
export const defineCommand = <Given extends Flags, Words>({
  flags,
  args,
  run,
  ...about
}: Definition<Given, Words, Outcome, Cancellation | Host>): Command => ({
  ...about,
  flags: { ...flags, help },
  args,
  run: Effect.fnUntraced(function* (tokens) {
    const [values, [extra, words]] = yield* Effect.all([
      valuesOf(flags, tokens),
      Args.validate(args, tokens.positionals, CLI_CONFIG),
    ]).pipe(
      withoutPlatform,
      Effect.catchAll(({ error }) =>
        Effect.flatMap(
          Effect.promise(() => import("./help.ts")),
          ({ plainText }) => usageError(plainText(error)),
        ),
      ),
    )
    if (extra[0] !== undefined) return yield* new UsageError({ message: `Unexpected argument "${extra[0]}".` })
    return yield* run(values, words)
  }),
})

type Needs = Host | Cancellation | Processes | Scope.Scope

/** A command that starts programs, and winds down by itself when a signal comes. It may give an exit code. */
export const defineService = <Given extends Flags, Words>(
  definition: Definition<Given, Words, unknown, Needs>,
): Command =>
  defineCommand({
    ...definition,
    run: (flags, args) =>
      definition.run(flags, args).pipe(
        Effect.provideServiceEffect(Processes, makeProcesses),
        Effect.scoped,
        Effect.map((code) => ({ code: typeof code === "number" ? code : 0 })),
      ),
  })

/** The same, but a signal simply stops it. */
export const defineTask = <Given extends Flags, Words>(definition: Definition<Given, Words, unknown, Needs>): Command =>
  defineService({
    ...definition,
    run: (flags, args) =>
      Effect.flatMap(Cancellation, ({ awaited }) => Effect.raceFirst(awaited, definition.run(flags, args))),
  })
