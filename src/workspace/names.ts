import { isUtf8 } from "node:buffer"

// A file's name is bytes, and needn't be UTF-8. As in Python, such a name's high bytes become lone surrogates, which
// no real text has and JSON keeps.

const ESCAPED = /([\udc80-\udcff])/u

const decodePart = (part: string): string => {
  const bytes = Buffer.from(part, "latin1")
  return isUtf8(bytes)
    ? bytes.toString()
    : part.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)))
}

/** Paths, or a listing of them, with no byte lost. */
export const fromBytes = (bytes: Buffer): string =>
  isUtf8(bytes) ? bytes.toString() : bytes.toString("latin1").replace(/[^/\0]+/g, decodePart)

/** The other way, for `fs` or a program's input. */
export const toBytes = (text: string): Buffer =>
  Buffer.concat(
    text.split(ESCAPED).map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0) - 0xdc00) : Buffer.from(piece))),
  )
