import * as Iterable from "effect/Iterable"
import { LIMITS } from "../../domain/limits.ts"
import { styleOf } from "./indentation.ts"
import type { Edit, Match } from "./matches.ts"
import { CR, exactMatches, LF, looseMatches, toCrlf } from "./matches.ts"
export type Replacement =
  | { readonly _tag: "Replaced"; readonly content: Buffer; readonly count: number; readonly isLoose: boolean }
  | { readonly _tag: "Ambiguous"; readonly lines: ReadonlyArray<number> }
  /** The old text is at this line, but the new text would not have the indentation of its surroundings. */
  | { readonly _tag: "Misindented"; readonly line: number }
  | { readonly _tag: "NotFound" }
  | { readonly _tag: "TooBig" }

const LINES_REPORTED = 10

/** `matches` are in order. */
const linesOf = (file: Buffer, matches: ReadonlyArray<Match>): Array<number> => {
  let [line, at] = [1, 0]
  return matches.map(({ start }) => {
    for (; at < start; at++) if (file[at] === LF) line++
    return line
  })
}

/** New lines end as the matched line does, unless the model is itself changing line ends. */
function* withLineEnds({ file, old, replacement }: Edit, matches: Iterable<Match>): Generator<Match> {
  if (old.includes("\r") || !replacement.includes("\n")) return yield* matches
  const lastBreak = file.lastIndexOf(LF)
  let lineBreak = -1
  for (const match of matches) {
    if (lineBreak < match.start) lineBreak = match.start > lastBreak ? lastBreak : file.indexOf(LF, match.start)
    yield file[lineBreak - 1] === CR ? { ...match, replacement: match.replacement && toCrlf(match.replacement) } : match
  }
}

const spliced = (file: Buffer, matches: Iterable<Match>, size: number): Buffer => {
  const content = Buffer.alloc(size)
  let [read, written] = [0, 0]
  for (const { start, end, replacement = "" } of matches) {
    written += file.copy(content, written, read, start)
    written += content.write(replacement, written, "latin1")
    read = end
  }
  file.copy(content, written, read)
  return content
}

/** Replaces exact matches or, if there are none, loose ones. The two texts are in the file's encoding. */
export const replaceIn = (file: Buffer, oldBytes: Buffer, newBytes: Buffer, all: boolean): Replacement => {
  if (oldBytes.length === 0) return { _tag: "NotFound" }
  const [old, replacement] = [oldBytes.toString("latin1"), newBytes.toString("latin1")]
  const edit: Edit = { file, old, replacement, all, style: styleOf(file) }
  const isLoose = exactMatches(edit).next().done === true
  const matches = isLoose ? looseMatches(edit) : () => exactMatches(edit)

  const first = Array.from(Iterable.take(matches(), LINES_REPORTED))
  if (first.length === 0) return { _tag: "NotFound" }
  if (first.length > 1 && !all) return { _tag: "Ambiguous", lines: linesOf(file, first) }
  let [count, size] = [0, file.length]
  for (const match of withLineEnds(edit, matches())) {
    if (match.replacement === undefined) return { _tag: "Misindented", line: linesOf(file, [match])[0] ?? 1 }
    count++
    size += match.replacement.length - (match.end - match.start)
  }
  if (size > LIMITS.fileBytes) return { _tag: "TooBig" }
  return { _tag: "Replaced", content: spliced(file, withLineEnds(edit, matches()), size), count, isLoose }
}
