import { stripVTControlCharacters } from "node:util"
import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as Usage from "@effect/cli/Usage"
import { VERSION } from "../domain/version.ts"
import { CHAT_NOTES } from "./chat-flags.ts"
import type { Command, Group, Registry } from "./command.ts"

export const plainText = (doc: HelpDoc.HelpDoc): string => stripVTControlCharacters(HelpDoc.toAnsiText(doc)).trim()

const TERM_WIDTH = 28
const PAGE_WIDTH = 100

const wrap = (text: string, width: number): Array<string> =>
  text.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g")) ?? []

const entry = (term: string, about: string): Array<string> => {
  const [first = "", ...rest] = wrap(about, PAGE_WIDTH - TERM_WIDTH - 2)
  const lines = term.length < TERM_WIDTH ? [term.padEnd(TERM_WIDTH) + first] : [term, " ".repeat(TERM_WIDTH) + first]
  return [...lines, ...rest.map((line) => " ".repeat(TERM_WIDTH) + line)].map((line) => `  ${line}`)
}

/** @effect/cli spends six lines on a flag. Of its paragraphs we keep the second, which is ours. */
const flagLines = (doc: HelpDoc.HelpDoc): Array<string> => {
  if (HelpDoc.isSequence(doc)) return [...flagLines(doc.left), ...flagLines(doc.right)]
  if (!HelpDoc.isDescriptionList(doc)) return []
  return doc.definitions.flatMap(([term, about]) =>
    entry(plainText(HelpDoc.p(term)).replace(/[()]/g, ""), plainText(about).split(/\n+/)[1] ?? ""),
  )
}

const wordsOf = (command: Command): string => plainText(Usage.getHelp(Args.getUsage(command.args))).replace(/[<>]/g, "")

const summaries = (table: Readonly<Record<string, { readonly summary: string }>>): Array<string> =>
  Object.entries(table).flatMap(([name, { summary }]) => entry(name, summary))

export const overview = (commands: Registry): Array<string> => [
  `hermes-headless ${VERSION}: a coding agent for pipelines`,
  "",
  "Usage: hermes COMMAND [flags]",
  "",
  "Commands:",
  ...summaries(commands),
  "",
  CHAT_NOTES,
  "",
  "hermes COMMAND --help lists a command's flags. hermes --version prints the version.",
]

export const groupHelp = (name: string, group: Group): Array<string> => [
  `Usage: ${name} COMMAND [flags]`,
  "",
  "Commands (the first is the default):",
  ...Object.entries(group).flatMap(([word, command]) => entry(`${word} ${wordsOf(command)}`, command.summary)),
  "",
  `${name} COMMAND --help lists a command's flags.`,
]

export const commandHelp = (name: string, command: Command): Array<string> => [
  `Usage: ${[name, wordsOf(command), "[flags]"].filter(Boolean).join(" ")}`,
  "",
  `${command.summary}.`,
  "",
  "Flags:",
  ...Object.values(command.flags).flatMap(({ option }) => flagLines(Options.getHelp(option()))),
  ...(command.notes ? ["", command.notes] : []),
]
