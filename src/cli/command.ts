import { stripVTControlCharacters } from "node:util"
import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Path from "@effect/platform/Path"
import * as Terminal from "@effect/platform/Terminal"
import * as Effect from "effect/Effect"
import * as HashMap from "effect/HashMap"
import type * as Scope from "effect/Scope"
import { Cancellation } from "../domain/cancellation.ts"
import type { Refused, SystemError } from "../domain/errors.ts"
import { UsageError } from "../domain/errors.ts"
import type { Failure } from "../domain/failure.ts"
import type { Host } from "../host/host.ts"
import { makeProcesses, Processes } from "../host/processes.ts"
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
  readonly options: Options.Options<unknown>
  readonly args: Args.Args<unknown>
  readonly run: (tokens: Tokens) => Effect.Effect<Outcome, CommandError, Cancellation | Host>
}

/** A command with subcommands. The first is the default. */
export type Group = Readonly<Record<string, Command>>

export type Registry = Readonly<
  Record<string, { readonly summary: string; readonly load: () => Promise<Command | Group> }>
>

export const isCommand = (loaded: Command | Group): loaded is Command => typeof loaded.run === "function"

interface Definition<Flags, Words, Result, R> {
  readonly summary: string
  readonly notes?: string
  readonly flags: Options.Options<Flags>
  readonly args: Args.Args<Words>
  readonly run: (flags: Flags, args: Words) => Effect.Effect<Result, CommandError, R>
}

export const plainText = (doc: HelpDoc.HelpDoc): string => stripVTControlCharacters(HelpDoc.toAnsiText(doc)).trim()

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
const withoutPlatform = <A, E>(
  parse: Effect.Effect<A, E, FileSystem.FileSystem | Path.Path | Terminal.Terminal>,
): Effect.Effect<A, E> =>
  parse.pipe(
    Effect.provideService(FileSystem.FileSystem, FileSystem.makeNoop({})),
    Effect.provide(Path.layer),
    Effect.provideService(Terminal.Terminal, noTerminal),
  )

const help = toggle("-h, --help", "Show this help")

/** A command that deals with signals itself. */
export const defineCommand = <Flags, Words>({
  flags,
  args,
  run,
  ...about
}: Definition<Flags, Words, Outcome, Cancellation | Host>): Command => ({
  ...about,
  options: Options.all([flags, help]),
  args,
  run: Effect.fnUntraced(function* (tokens) {
    const [values, [extra, words]] = yield* Effect.all([
      Options.parse(flags, HashMap.fromIterable(tokens.flags), CLI_CONFIG),
      Args.validate(args, tokens.positionals, CLI_CONFIG),
    ]).pipe(
      withoutPlatform,
      Effect.mapError(({ error }) => new UsageError({ message: plainText(error) })),
    )
    if (extra[0] !== undefined) return yield* new UsageError({ message: `Unexpected argument "${extra[0]}".` })
    return yield* run(values, words)
  }),
})

type Needs = Host | Cancellation | Processes | Scope.Scope

/** A command that starts programs, and winds down by itself when a signal comes. It may give an exit code. */
export const defineService = <Flags, Words>(definition: Definition<Flags, Words, unknown, Needs>): Command =>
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
export const defineTask = <Flags, Words>(definition: Definition<Flags, Words, unknown, Needs>): Command =>
  defineService({
    ...definition,
    run: (flags, args) =>
      Effect.flatMap(Cancellation, ({ awaited }) => Effect.raceFirst(awaited, definition.run(flags, args))),
  })
