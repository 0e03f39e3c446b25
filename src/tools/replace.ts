// Works on strings that hold one byte a character, so that whatever the file's encoding, every other byte stays.

export type Replacement =
  | { readonly _tag: "Replaced"; readonly content: Buffer; readonly count: number; readonly isLoose: boolean }
  | { readonly _tag: "Ambiguous"; readonly lines: ReadonlyArray<number> }
  | { readonly _tag: "NotFound" }

interface Match {
  readonly start: number
  readonly end: number
  readonly replacement: string
}

const BOM = "\xef\xbb\xbf"
const LINES_REPORTED = 10

const bytesOf = (text: string): string => Buffer.from(text).toString("latin1")
const toLf = (text: string): string => text.replaceAll("\r\n", "\n")
const toCrlf = (text: string): string => toLf(text).replaceAll("\n", "\r\n")
const indentOf = (line: string): string => line.match(/^[ \t]*/)?.[0] ?? ""

/** Not `trim`, which would take the byte A0 out of a UTF-8 character. */
const trimmed = (line: string): string => {
  let end = line.length
  while (end > 0 && " \t\r".includes(line.charAt(end - 1))) end--
  return line.slice(indentOf(line).length, end)
}

/** Overlapping ones too, unless all are to be replaced; then `stride` says how far on the next may begin. */
const positionsOf = (text: string, needle: string, stride: number | undefined): Array<number> => {
  const positions: Array<number> = []
  for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + (stride ?? 1)))
    if (positions.push(at) === LINES_REPORTED && stride === undefined) break
  return positions
}

const exactMatches = (file: string, old: string, replacement: string, all: boolean): Array<Match> => {
  const splitsCrlf = (at: number): boolean => file[at - 1] === "\r" && file[at] === "\n"
  for (const needle of new Set([old, toCrlf(old), toLf(old)])) {
    const starts = positionsOf(file, needle, all ? needle.length : undefined).filter((start) => !splitsCrlf(start))
    if (starts.length > 0) return starts.map((start) => ({ start, end: start + needle.length, replacement }))
  }
  return []
}

/** Gives the new lines the file's indentation, or nothing if the old lines' differs from it in shape, not just in width. */
const reindented = (
  old: ReadonlyArray<string>,
  found: ReadonlyArray<string>,
  replacement: string,
): string | undefined => {
  const indents = new Map<string, string>()
  for (const [at, line] of old.entries()) {
    if (trimmed(line) === "") continue
    const actual = indentOf(found[at] ?? "")
    if ((indents.get(indentOf(line)) ?? actual) !== actual) return undefined
    indents.set(indentOf(line), actual)
  }
  if (new Set(indents.values()).size !== indents.size) return undefined
  const longestFirst = [...indents].sort(([a], [b]) => b.length - a.length)
  const shift = (line: string): string => {
    const [from = "", to = ""] = line === "" ? [] : (longestFirst.find(([indent]) => line.startsWith(indent)) ?? [])
    return to + line.slice(from.length)
  }
  return replacement.split("\n").map(shift).join("\n")
}

/** Whole lines that are the same but for the blanks around them. */
const looseMatches = (file: string, old: string, replacement: string, all: boolean): Array<Match> => {
  const endsLine = old.endsWith("\n")
  const wanted = toLf(old).replace(/\n$/, "").split("\n")
  const needle = `\n${wanted.map(trimmed).join("\n")}\n`
  if (needle.trim() === "") return []
  const offset = file.startsWith(BOM) ? BOM.length : 0
  const lines = file.slice(offset).split("\n")
  const bare = lines.map(trimmed)
  let [line, bareAt, start] = [0, 0, offset]
  return positionsOf(`\n${bare.join("\n")}\n`, needle, all ? needle.length - 1 : undefined).flatMap((position) => {
    for (; bareAt < position; line++)
      [bareAt, start] = [bareAt + (bare[line]?.length ?? 0) + 1, start + (lines[line]?.length ?? 0) + 1]
    const found = lines.slice(line, line + wanted.length)
    const text = found.join("\n")
    const end = endsLine ? Math.min(file.length, start + text.length + 1) : start + text.replace(/\r$/, "").length
    const shifted = reindented(wanted, found, toLf(replacement))
    return shifted === undefined ? [] : [{ start, end, replacement: shifted }]
  })
}

const lineNumberAt = (file: string, position: number): number => file.slice(0, position).split("\n").length

export const replaceIn = (content: Buffer, oldText: string, newText: string, all: boolean): Replacement => {
  const [file, old, replacement] = [content.toString("latin1"), bytesOf(oldText), bytesOf(newText)]
  if (old === "") return { _tag: "NotFound" }
  const exact = exactMatches(file, old, replacement, all)
  const matches = exact.length > 0 ? exact : looseMatches(file, old, replacement, all)
  if (matches.length === 0) return { _tag: "NotFound" }
  if (matches.length > 1 && !all)
    return { _tag: "Ambiguous", lines: matches.map(({ start }) => lineNumberAt(file, start)) }
  // New lines end as the matched line does, unless the model is itself changing line ends.
  const followsFile = !old.includes("\r") && replacement.includes("\n")
  const lastBreak = file.lastIndexOf("\n")
  let [result, copied, lineBreak] = ["", 0, -1]
  for (const { start, end, replacement: text } of matches) {
    if (followsFile && lineBreak < start) lineBreak = start > lastBreak ? lastBreak : file.indexOf("\n", start)
    result += file.slice(copied, start) + (followsFile && file[lineBreak - 1] === "\r" ? toCrlf(text) : text)
    copied = end
  }
  return {
    _tag: "Replaced",
    content: Buffer.from(result + file.slice(copied), "latin1"),
    count: matches.length,
    isLoose: exact.length === 0,
  }
}
