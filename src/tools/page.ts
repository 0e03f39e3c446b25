import { LIMITS } from "../domain/limits.ts"
import { firstCodePoints } from "../domain/text.ts"

const LINE_CHARS = 4000
const PAGE_CHARS = LIMITS.modelOutputChars - 2 * LINE_CHARS - 500

export const LINE_CUT = " [… line cut: use the terminal for the rest]"

/** Picks a page of numbered lines out of text that arrives in pieces, holding no more than the page. */
export class Page {
  text = ""
  /** The number of the line being read. */
  number = 1
  hasMore = false
  private line = ""

  constructor(
    private readonly first: number,
    private readonly limit: number,
  ) {}

  add(piece: string): void {
    for (let at = 0; at < piece.length && !this.hasMore; ) {
      this.hasMore = this.line === "" && (this.number >= this.first + this.limit || this.text.length > PAGE_CHARS)
      const end = piece.indexOf("\n", at)
      if (this.hasMore) return
      if (this.line.length <= 2 * LINE_CHARS)
        this.line += this.number < this.first ? " " : piece.slice(at, end === -1 ? undefined : end)
      if (end === -1) return
      this.endLine()
      at = end + 1
    }
  }

  finish(): void {
    if (this.line !== "") this.endLine()
  }

  private endLine(): void {
    const line = this.line.replace(/\r$/, "")
    const shown = firstCodePoints(line, LINE_CHARS)
    if (this.number >= this.first) this.text += `${this.number}|${shown}${shown === line ? "" : LINE_CUT}\n`
    this.number++
    this.line = ""
  }
}
