import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { writeOut } from "../../sinks/stdio.ts"
import { type Command, defineTask, type Group, isCommand, type Registry } from "../command.ts"
import { flagNames } from "../tokens.ts"

// @effect/cli's own scripts miss nested subcommands, and offer built-in flags that we don't have.

/** The words that lead to a command, and what may follow them. */
type Level = readonly [path: ReadonlyArray<string>, next: ReadonlyArray<string>]

const levelsOf = (path: ReadonlyArray<string>, loaded: Command | Group): Array<Level> =>
  isCommand(loaded)
    ? [[path, flagNames(loaded.flags)]]
    : [
        [path, Object.keys(loaded)],
        ...Object.entries(loaded).flatMap(([word, command]) => levelsOf([...path, word], command)),
      ]

const bash = (levels: ReadonlyArray<Level>): string => {
  const keyOf = (path: ReadonlyArray<string>): string => ["", ...path].join("/")
  return `_hermes() {
  local at key="" next=""
  for ((at = 1; at < COMP_CWORD; at++)); do
    case "$key/\${COMP_WORDS[at]}" in ${levels
      .slice(1)
      .map(([path]) => keyOf(path))
      .join("|")}) key="$key/\${COMP_WORDS[at]}" ;; esac
  done
  case "$key" in
${levels.map(([path, next]) => `    "${keyOf(path)}") next="${next.join(" ")}" ;;`).join("\n")}
  esac
  COMPREPLY=($(compgen -W "$next" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _hermes hermes hermes-headless
`
}

const zsh = (levels: ReadonlyArray<Level>): string => `autoload -U +X compinit bashcompinit
(( $+functions[compdef] )) || compinit
bashcompinit
${bash(levels)}`

const fish = (levels: ReadonlyArray<Level>): string =>
  levels
    .map(([path, next]) => {
      const [flags, words] = [next.filter((each) => each.startsWith("-")), next.filter((each) => !each.startsWith("-"))]
      const seen = path.map((word) => `__fish_seen_subcommand_from ${word}`)
      const offer = words.length
        ? `-n '${[...seen, `not __fish_seen_subcommand_from ${words.join(" ")}`].join("; and ")}' -f -a '${words.join(" ")}'`
        : `-n '${seen.join("; and ")}' ${flags.map((flag) => `-l ${flag.slice(2)}`).join(" ")}`
      return `complete -c hermes -c hermes-headless ${offer}\n`
    })
    .join("")

export const completions = (registry: Registry): Command =>
  defineTask({
    summary: "Print completions for a shell",
    notes: "For bash or zsh: source <(hermes completions bash). For fish: hermes completions fish | source",
    flags: {},
    args: Args.choice(Object.entries({ bash, zsh, fish }), { name: "SHELL" }),
    run: Effect.fnUntraced(function* (_, script) {
      const levels = yield* Effect.forEach(Object.entries(registry), ([name, { load }]) =>
        Effect.map(Effect.promise(load), (loaded) => levelsOf([name], loaded)),
      )
      yield* writeOut(script([[[], Object.keys(registry)], ...levels.flat()]))
    }),
  })
