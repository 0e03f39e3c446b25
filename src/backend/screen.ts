const ESC = "\x1b"
const BACKSPACE = "\b"
const TO_LINE_START = new RegExp(`${ESC}\\[[01]?G`, "g")
/** Not Node's `stripVTControlCharacters`, which leaves most of a title or link that has a space in it. */
const ESCAPE = new RegExp(`${ESC}(?:\\[[0-?]*[ -/]*[@-~]|[\\]P_][^\x07${ESC}\n]*(?:\x07|${ESC}\\\\)|[ -/]*[0-~])?`, "g")
const MAX_HELD_CHARS = 64 * 1024

const withoutErased = (line: string): string => {
  const kept: Array<string> = []
  for (const char of line) char === BACKSPACE ? kept.pop() : kept.push(char)
  return kept.join("")
}

/** What was last written over the line. A CR at its end overwrites nothing, and stays. */
const lastDrawn = (line: string): string => {
  let end = line.length
  while (line[end - 1] === "\r") end--
  const drawn = line.slice(line.slice(0, end).lastIndexOf("\r") + 1)
  return drawn.includes(BACKSPACE) ? withoutErased(drawn) : drawn
}

/** A command's output without escape sequences, or the progress lines that later ones overwrote. */
export const onScreen = (output: string): string => {
  const text = output.includes(ESC) ? output.replace(TO_LINE_START, "\r").replace(ESCAPE, "") : output
  const isOverwritten = text.includes(BACKSPACE) || (text.includes("\r") && /\r[^\r\n]/.test(text))
  return isOverwritten ? text.split("\n").map(lastDrawn).join("\n") : text
}

/** `onScreen` for output that comes in pieces. An unfinished line waits, since it may yet be overwritten. */
export class TerminalText {
  private line = ""

  push(piece: string): string {
    const finished = piece.lastIndexOf("\n") + 1
    const ready = finished === 0 ? "" : onScreen(this.line + piece.slice(0, finished))
    this.line = finished === 0 ? this.line + piece : piece.slice(finished)
    if (this.line.length <= MAX_HELD_CHARS) return ready
    // All but the last two drawings can go: the very last may still turn out to be empty.
    const lastReturn = this.line.lastIndexOf("\r")
    this.line = this.line.slice(Math.max(0, this.line.lastIndexOf("\r", lastReturn - 1)))
    if (this.line.length <= MAX_HELD_CHARS) return ready
    const lastEscape = this.line.lastIndexOf(ESC)
    const open = lastEscape > this.line.length - MAX_HELD_CHARS / 2 ? this.line.slice(lastEscape) : ""
    const long = this.line.slice(0, this.line.length - open.length)
    this.line = open
    return ready + onScreen(long)
  }

  end(): string {
    const { line } = this
    this.line = ""
    return onScreen(line)
  }
}
