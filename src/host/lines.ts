const NEWLINE = 0x0a

export interface LineSplitter {
  readonly write: (chunk: Buffer) => void
  /** Gives what has come since the last line end, as a line. */
  readonly flush: () => void
}

/** Calls `onLine` for each line. One that is over `maxBytes` is never held whole, and is given as `undefined`. */
export const splitLines = (maxBytes: number, onLine: (line: string | undefined) => void): LineSplitter => {
  let pieces: Array<Buffer> = []
  let size = 0
  const hold = (piece: Buffer): void => {
    size += piece.length
    if (size <= maxBytes) pieces.push(piece)
  }
  const flush = (): void => {
    const line = size > maxBytes ? undefined : (pieces.length === 1 ? pieces[0] : Buffer.concat(pieces))?.toString()
    pieces = []
    size = 0
    onLine(line)
  }
  const write = (chunk: Buffer): void => {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      hold(chunk.subarray(start, end))
      flush()
      start = end + 1
    }
    if (start < chunk.length) hold(chunk.subarray(start))
  }
  return { write, flush }
}
