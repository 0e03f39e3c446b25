import { lastCodePoints, printable, withUnixLines } from "../../domain/text.ts"

/** What the model gets of a failed check. */
export const EXCERPT_CHARS = 8000
const ERROR_CHARS = 1200
const MAX_LINES = 6

/** The first of these that any line matches picks the lines: a failed test's name says more than an error does. */
const SIGNS = [
  /^\s*(not ok\b(?!.*# TODO)|(--- )?FAIL(ED|URE)?\b|ERROR[: ]|[✕✖✗×●] \S|rspec \.|\d+\) \S|\d+ failing)|\.\.\. (FAILED|FAIL|ERROR)$|<<< (FAILURE|ERROR)!/,
  /^\s*(\w*(Error|Exception)\b.*:|panic:|E {3})|\b(fatal|error)(\[\w+\]| TS\d+)?:|panicked at|^\[ERROR\] \S/,
  /\b(fail(s|ed|ure|ing)?|errors?)\b/i,
]
/** Mocha gives each of a failed test's suites a line. */
const NESTED_NAME = /^ +\d+\) .*(\n {7,}\S.*){1,8}?:$/gm
const GOOD_NEWS = /^\s*(ok\b|[✓✔√]|(--- )?PASS)|\.\.\. ok$|\bPASSED\b|\b(0|no) (errors?|fail)|\bfail\w*:? 0\b/

/** Whole lines, as many as fit. */
const fitting = (lines: ReadonlyArray<string>): Array<string> => {
  let room = ERROR_CHARS
  const fits = (line: string): boolean => {
    if (line.length > room) return false
    room -= line.length
    return true
  }
  return [...new Set(lines)].filter(fits).slice(0, MAX_LINES)
}

/** The lines of a check's output that name its failure, or else its last. */
export const failureLines = (output: string): Array<string> => {
  const lines = printable(withUnixLines(output))
    .replace(NESTED_NAME, (name) => name.replace(/\n +/g, " "))
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean)
  const candidates = lines.filter((line) => line.length <= ERROR_CHARS && !GOOD_NEWS.test(line))
  const [names = [], errors = [], mentions = []] = SIGNS.map((sign) => candidates.filter((line) => sign.test(line)))
  const telling = [...new Set(names)].slice(0, errors.length > 0 ? MAX_LINES - 2 : MAX_LINES).concat(errors)
  const chosen = fitting(telling.length > 0 ? telling : mentions)
  if (chosen.length > 0) return chosen
  const last = fitting(lines.slice(-3).reverse()).reverse()
  return last.length > 0 ? last : lines.slice(-1).map((line) => `…${lastCodePoints(line, ERROR_CHARS)}`)
}

/** The end of a long output, after the lines from further up that name the failure. `path` has all of it. */
export const excerptOf = (output: string, path: string | undefined): string => {
  if (output.length <= EXCERPT_CHARS) return output
  const mark = `[… cut${path === undefined ? "" : `: the whole output is in ${path}`} …]`
  const tail = lastCodePoints(output, EXCERPT_CHARS - ERROR_CHARS - MAX_LINES - mark.length - 1)
  const fromLine = tail.slice(tail.slice(0, ERROR_CHARS).indexOf("\n") + 1)
  return [...failureLines(output).filter((line) => !fromLine.includes(line)), mark, fromLine].join("\n")
}
