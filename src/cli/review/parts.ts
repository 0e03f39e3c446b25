import { firstCodePoints } from "../../domain/text.ts"

/** Models miscount lines, so each line that is in the new file gets its number there. */
const numbered = (filePatch: string): Array<string> => {
  let next: number | undefined
  return filePatch.split("\n").map((line) => {
    const hunkStart = line.match(/^@@ -\S+ \+(\d+)/)?.[1]
    if (hunkStart !== undefined) next = Number(hunkStart)
    if (hunkStart !== undefined || next === undefined) return line
    return /^[ +]/.test(line) ? `${next++} ${line}` : `${" ".repeat(String(next).length)} ${line}`
  })
}

/** A line that is longer than `room` goes on in the next. */
const folded = (line: string, room: number): Array<string> => {
  if (line.length <= room) return [line]
  const pieces: Array<string> = []
  for (let at = 0; at < line.length; at += pieces.at(-1)?.length ?? 0)
    pieces.push(firstCodePoints(line.slice(at), Math.ceil(room / 2)))
  return pieces
}

/** Packs lines or files, in order, into as few texts of about `room` characters as will hold them. */
const packed = (pieces: ReadonlyArray<string>, room: number): Array<string> => {
  const texts: Array<string> = []
  for (const piece of pieces) {
    const last = texts.at(-1)
    if (last !== undefined && last.length + piece.length < room) texts[texts.length - 1] = `${last}\n${piece}`
    else texts.push(piece)
  }
  return texts
}

/** All of a patch, in parts of about `room` characters. A file is split only if it is too large for one. */
export const partsOf = (patch: string, room: number): Array<string> => {
  const sections = patch.split(/\n(?=diff --git )/).flatMap((filePatch) => {
    const lines = numbered(filePatch)
    const pieces = packed(
      lines.flatMap((line) => folded(line, room)),
      room,
    )
    return pieces.map((piece, at) => (at === 0 ? piece : `${lines[0]} (continued)\n${piece}`))
  })
  return packed(sections, room)
}
