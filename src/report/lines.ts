import { LIMITS } from "../domain/limits.ts"

const NEWLINE = 0x0a

/** Calls `onLine` for each line, the last one too. A line past the limit is given as `undefined`, and never held. */
export const forEachLine = async (
  input: AsyncIterable<Buffer>,
  onLine: (line: string | undefined) => void,
): Promise<void> => {
  let pieces: Array<Buffer> = []
  let size = 0
  const hold = (piece: Buffer): void => {
    size += piece.length
    if (size <= LIMITS.fileBytes) pieces.push(piece)
  }
  const finish = (): void => {
    onLine(size > LIMITS.fileBytes ? undefined : (pieces.length === 1 ? pieces[0] : Buffer.concat(pieces))?.toString())
    ;[pieces, size] = [[], 0]
  }
  for await (const chunk of input) {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      hold(chunk.subarray(start, end))
      finish()
      start = end + 1
    }
    hold(chunk.subarray(start))
  }
  finish()
}
