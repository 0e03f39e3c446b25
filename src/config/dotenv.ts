import type { Env } from "../host/host.ts"
import { expandWithDefaults } from "./variables.ts"

// Upstream reads `.env` with python-dotenv. Node's readers differ from it on `#`, escapes and `${VAR}`.

const BLANK = "[^\\S\\n]"
const NAME = `(?:export${BLANK}+|(?!export${BLANK}))(?:'(?<quotedName>[^']+)'|(?<name>[^=#\\s'][^=#\\s]*))`
const VALUE = `'(?<single>(?:\\\\.|[^'\\\\])*)'|"(?<double>(?:\\\\.|[^"\\\\])*)"|(?<=${BLANK})(?=#)|(?<bare>[^'"\\s][^\\n]*)|`
const END = `${BLANK}*(?:#[^\\n]*)?(?=\\n|$)`
/** An assignment, a name alone, a comment, or else a line that means nothing. */
const STATEMENT = `${NAME}(?:${BLANK}*(?<equals>=)${BLANK}*(?:${VALUE}))?${END}|#[^\\n]*|(?<stray>\\S[^\\n]*)`

const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }

export interface Statement {
  readonly name: string | undefined
  /** Before variables are filled in. There is none on a line without `=`. */
  readonly value: string | undefined
  readonly start: number
  readonly end: number
}

const unquoted = ({ single, double, bare = "" }: Readonly<Record<string, string | undefined>>): string =>
  single?.replace(/\\([\\'])/g, "$1") ??
  double?.replace(/\\([\\'"abfnrtv])/g, (_, letter: string) => ESCAPES[letter] ?? letter) ??
  bare.replace(/\s#.*/s, "").trimEnd()

/** All but the comments of a text with LF line ends. */
export const statementsOf = (text: string): Array<Statement> =>
  Array.from(text.matchAll(new RegExp(STATEMENT, "gs")))
    .filter(([written]) => !written.startsWith("#"))
    .map(({ 0: written, index, groups = {} }) => ({
      name: groups.name ?? groups.quotedName,
      value: groups.equals && unquoted(groups),
      start: index,
      end: index + written.length,
    }))

/** A value can use the variables above it, and those of `outer`. */
export const parseDotenv = (text: string, outer: Env): Env => {
  const own = new Map<string, string>()
  const lookUp = (name: string): string | undefined => own.get(name) ?? outer[name]
  for (const { name = "", value } of statementsOf(text))
    if (value === undefined) own.delete(name)
    else
      own.set(
        name,
        expandWithDefaults(value, (each, fallback = "") => lookUp(each) ?? fallback),
      )
  return Object.fromEntries(own)
}
