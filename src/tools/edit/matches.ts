import type { IndentStyle } from "./indentation.ts"
import { indentOf, isBlank, isOutOfStyle, reindented } from "./indentation.ts"

// The file stays a buffer, and the model's texts hold one byte a character: so whatever the file's encoding, every other
// byte stays, and however many lines or matches it has, none of them is held as an object.

export interface Match {
  readonly start: number
  readonly end: number
  /** Missing if the new text can't be given the file's indentation here. */
  readonly replacement: string | undefined
}

export interface Edit {
  readonly file: Buffer
  readonly old: string
  readonly replacement: string
  readonly all: boolean
  readonly style: IndentStyle | undefined
}

export const LF = 10
export const CR = 13
const BOM = "\xef\xbb\xbf"

const toLf = (text: string): string => text.replaceAll("\r\n", "\n")
export const toCrlf = (text: string): string => toLf(text).replaceAll("\n", "\r\n")
const isBlankByte = (byte: number | undefined): boolean => byte === 32 || byte === 9

function* positionsOf(bytes: Buffer, needle: Buffer, stride: number): Generator<number> {
  for (let at = bytes.indexOf(needle); at !== -1; at = bytes.indexOf(needle, at + stride)) yield at
}

/** One line that was given too little indentation still matches, but the lines that follow it would be too shallow. */
const isTooShallow = ({ file, old, replacement }: Edit, start: number): boolean => {
  if (!isBlankByte(file[start - 1]) || indentOf(old) === "" || isBlank(old) || old.trimEnd().includes("\n"))
    return false
  let lineStart = start
  while (isBlankByte(file[lineStart - 1])) lineStart--
  const isInIndent = lineStart === 0 || file[lineStart - 1] === LF
  return isInIndent && replacement.trimEnd().includes("\n")
}

/** Overlapping ones too, unless all are to be replaced. */
export function* exactMatches(edit: Edit): Generator<Match> {
  const { file, old, replacement, all, style } = edit
  const fits = !isOutOfStyle(style, old, replacement)
  for (const text of new Set([old, toCrlf(old), toLf(old)])) {
    let isFound = false
    for (const start of positionsOf(file, Buffer.from(text, "latin1"), all ? text.length : 1)) {
      if (file[start - 1] === CR && file[start] === LF) continue
      isFound = true
      yield {
        start,
        end: start + text.length,
        replacement: fits && !isTooShallow(edit, start) ? replacement : undefined,
      }
    }
    if (isFound) return
  }
}

/** The lines without the blanks around them, each between two line breaks. */
const squeezed = (text: Buffer): Buffer => {
  const result = Buffer.allocUnsafe(text.length + 2)
  result[0] = LF
  let [size, inked] = [1, 1]
  for (let at = 0; at <= text.length; at++) {
    const byte = text[at] ?? LF
    if (byte === LF) size = inked
    else if (isBlankByte(byte) && result[size - 1] === LF) continue
    result[size++] = byte
    if (byte !== CR && !isBlankByte(byte)) inked = size
  }
  return result.subarray(0, size)
}

const lineEnd = (bytes: Buffer, from: number): number => {
  const at = bytes.indexOf(LF, from)
  return at === -1 ? bytes.length : at
}

/** Whole lines that are the same but for the blanks around them. */
export const looseMatches = ({ file, old, replacement, all, style }: Edit): (() => Iterable<Match>) => {
  const wanted = toLf(old).replace(/\n$/, "").split("\n")
  if (wanted.every(isBlank)) return () => []
  const offset = file.toString("latin1", 0, BOM.length) === BOM ? BOM.length : 0
  const [bare, needle] = [squeezed(file.subarray(offset)), squeezed(Buffer.from(wanted.join("\n"), "latin1"))]
  return function* () {
    let [bareAt, start] = [0, offset]
    for (const position of positionsOf(bare, needle, all ? needle.length - 1 : 1)) {
      while (bareAt < position) [bareAt, start] = [lineEnd(bare, bareAt + 1), lineEnd(file, start) + 1]
      const last = wanted.reduce((at) => lineEnd(file, at + 1), start - 1)
      const end = old.endsWith("\n") ? Math.min(file.length, last + 1) : last - Number(file[last - 1] === CR)
      const found = file.toString("latin1", start, last).split("\n")
      yield { start, end, replacement: reindented(wanted, found, toLf(replacement), style) }
    }
  }
}
