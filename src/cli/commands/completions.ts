import * as Args from "@effect/cli/Args"
import * as CommandDescriptor from "@effect/cli/CommandDescriptor"
import * as Options from "@effect/cli/Options"
import { isNonEmptyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import { writeOut } from "../../sinks/stdio.ts"
import { type Command, defineTask, type Group, isCommand, type Registry } from "../command.ts"

type Descriptor = CommandDescriptor.Command<unknown>

const SHELLS = {
  bash: CommandDescriptor.getBashCompletions,
  zsh: CommandDescriptor.getZshCompletions,
  fish: CommandDescriptor.getFishCompletions,
}

const parentOf = (name: string, children: Array<readonly [string, Descriptor]>): Descriptor => {
  const parent = CommandDescriptor.make(name)
  return isNonEmptyArray(children) ? CommandDescriptor.withSubcommands(parent, children) : parent
}

const describe = (name: string, loaded: Command | Group, summary: string): readonly [string, Descriptor] => [
  name,
  CommandDescriptor.withDescription(
    isCommand(loaded)
      ? CommandDescriptor.make(name, loaded.options, loaded.args)
      : parentOf(
          name,
          Object.entries(loaded).map(([word, command]) => describe(word, command, command.summary)),
        ),
    summary,
  ),
]

export const completions = (registry: Registry): Command =>
  defineTask({
    summary: "Print completions for a shell",
    notes: "For bash or zsh: source <(hermes completions bash). For fish: hermes completions fish | source",
    flags: Options.none,
    args: Args.choice(Object.entries(SHELLS), { name: "SHELL" }),
    run: Effect.fnUntraced(function* (_, generate) {
      const commands = yield* Effect.forEach(Object.entries(registry), ([name, { load, summary }]) =>
        Effect.map(Effect.promise(load), (loaded) => describe(name, loaded, summary)),
      )
      yield* writeOut(`${(yield* generate(parentOf("hermes", commands), "hermes")).join("\n")}\n`)
    }),
  })
