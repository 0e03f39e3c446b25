import * as fs from "node:fs"
import { StringDecoder } from "node:string_decoder"
import type { MaskedStream, Masker } from "../config/mask.ts"
import { LIMITS } from "../domain/limits.ts"
import { clip } from "../domain/text.ts"
import { onScreen, TerminalText } from "./screen.ts"

export interface Captured {
  /** Masked, and short enough for the model. */
  readonly output: string
  readonly outputFile: string | undefined
}

const EDGE_CHARS = LIMITS.modelOutputChars
const TAIL_BYTES = 256 * 1024
/** Leaves room in the file for the tail and a closing remark. */
const HEAD_BYTES = LIMITS.storedOutputBytes - 4 * TAIL_BYTES

/**
 * One call's output, masked as it arrives and held in constant memory. What outgrows the model's share goes to a
 * file; past the file's limit only the last bytes are kept, and the middle is never even decoded.
 */
export class Capture {
  /** Why the file could not be written, if so. */
  storageError: unknown
  private readonly decoder = new StringDecoder("utf8")
  private readonly masked: MaskedStream
  private head = ""
  private tail = ""
  private file: { readonly path: string; readonly fd: number } | undefined
  private storedBytes = 0
  private overflow: { readonly ring: Buffer; bytes: number } | undefined
  private isClosed = false
  private screen: TerminalText | undefined

  constructor(
    private readonly masker: Masker,
    private readonly newFile: () => string,
  ) {
    this.masked = masker.stream()
  }

  readonly write = (chunk: Buffer): void => {
    for (let at = 0; at < chunk.length && !this.isClosed; at += TAIL_BYTES) {
      const piece = chunk.subarray(at, at + TAIL_BYTES)
      if (this.storedBytes < HEAD_BYTES) this.append(this.shown(this.decoder.write(piece)))
      else this.keepLast(piece)
    }
  }

  /** A writer for a command's output, of which only what a terminal would show is kept. */
  asTerminal(): (chunk: Buffer) => void {
    this.screen ??= new TerminalText()
    return this.write
  }

  /** What the model would get so far. It is for when the tool has finished, as nothing is held back any longer. */
  peek(): string {
    this.flush()
    return this.forModel()
  }

  /** Ends the capture with a remark of ours on a line of its own. */
  close(remark = ""): Captured {
    this.flush()
    if (remark) this.append((/[^\n]$/.test((this.tail || this.head).slice(-1)) ? "\n" : "") + this.masker.text(remark))
    this.isClosed = true
    if (this.file) fs.closeSync(this.file.fd)
    return { output: this.forModel(), outputFile: this.file?.path }
  }

  private flush(): void {
    this.append(this.overflow ? this.overflowText(this.overflow) : this.shownLast(this.decoder.end()))
    this.overflow = undefined
  }

  private forModel(): string {
    if (!this.file) return this.head
    const marker = `\n[… cut: the whole output is in ${this.file.path} …]\n`
    return clip(this.head + this.tail, LIMITS.modelOutputChars, marker).toWellFormed()
  }

  /** Masked after the escapes are gone, since one may lie in the middle of a secret. */
  private shown(text: string): string {
    return this.masked.push(this.screen?.push(text) ?? text)
  }

  private shownLast(text: string): string {
    return this.shown(text) + this.masked.push(this.screen?.end() ?? "") + this.masked.end("whole")
  }

  private toFile(): void {
    if (this.file) return
    const path = this.newFile()
    this.file = { path, fd: fs.openSync(path, "a", 0o600) }
    this.store(this.head)
  }

  private append(text: string): void {
    try {
      if (this.head.length + text.length > EDGE_CHARS) this.toFile()
      this.store(text)
    } catch (error) {
      this.storageError ??= error
      this.storedBytes = HEAD_BYTES
    }
    const room = Math.max(0, 2 * EDGE_CHARS - this.head.length)
    this.head += text.slice(0, room)
    const rest = text.slice(room)
    if (rest) this.tail = (rest.length < EDGE_CHARS ? this.tail + rest : rest).slice(-EDGE_CHARS)
  }

  private store(text: string): void {
    if (!this.file || text === "") return
    fs.appendFileSync(this.file.fd, text)
    this.storedBytes += Buffer.byteLength(text)
  }

  private keepLast(piece: Buffer): void {
    this.overflow ??= { ring: Buffer.allocUnsafe(TAIL_BYTES), bytes: 0 }
    const copied = piece.copy(this.overflow.ring, this.overflow.bytes % TAIL_BYTES)
    piece.copy(this.overflow.ring, 0, copied)
    this.overflow.bytes += piece.length
  }

  private overflowText({ ring, bytes }: { readonly ring: Buffer; readonly bytes: number }): string {
    if (bytes <= TAIL_BYTES) return this.shownLast(this.decoder.end(ring.subarray(0, bytes)))
    // What was held back comes before the gap, and may be a part of a secret.
    this.screen?.end()
    this.masked.end("cut")
    const start = bytes % TAIL_BYTES
    const text = Buffer.concat([ring.subarray(start), ring.subarray(0, start)]).toString()
    const last = this.masker.text(this.screen ? onScreen(text) : text)
    // The cut may have gone through a secret, whose end would not be recognised.
    const unsafe = Math.max(1, ...this.masker.secrets.map(({ value }) => value.length))
    return `\n[… about ${bytes - TAIL_BYTES} bytes were not kept …]\n${last.slice(unsafe)}`
  }
}
