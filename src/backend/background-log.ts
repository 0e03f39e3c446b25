import * as fs from "node:fs"
import { StringDecoder } from "node:string_decoder"
import type { MaskedStream, Masker } from "../config/mask.ts"
import { LIMITS, MIB } from "../domain/limits.ts"

const EDGE_BYTES = MIB
const GAP = "\n[… the middle of this log was dropped …]\n"

/**
 * A background command's output, masked, in a file that can be read as it grows. When that is full its middle goes, so
 * the end is always there. It holds no descriptor between writes.
 */
export class BackgroundLog {
  private readonly decoder = new StringDecoder("utf8")
  private readonly masked: MaskedStream
  private size = 0
  private isMidLine = false

  constructor(
    masker: Masker,
    readonly path: string,
  ) {
    this.masked = masker.stream()
    fs.writeFileSync(path, "", { mode: 0o600 })
  }

  readonly write = (chunk: Buffer): void => this.append(this.masked.push(this.decoder.write(chunk)))

  /** Adds a line of ours, after whatever was held back. */
  note(line: string): void {
    this.append(this.masked.end("cut"))
    this.append(`${this.isMidLine ? "\n" : ""}${line}\n`)
  }

  private append(text: string): void {
    if (text === "") return
    const bytes = Buffer.from(text)
    try {
      if (this.size + bytes.length > LIMITS.storedOutputBytes) this.dropMiddle()
      fs.appendFileSync(this.path, bytes, { mode: 0o600 })
      this.size += bytes.length
      this.isMidLine = !text.endsWith("\n")
    } catch {
      // No call is waiting to be told. A full disk fails the run when its record is next written.
    }
  }

  private dropMiddle(): void {
    const fd = fs.openSync(this.path, "a+", 0o600)
    try {
      const { size } = fs.fstatSync(fd)
      if (size > 2 * EDGE_BYTES) {
        const tail = Buffer.alloc(EDGE_BYTES)
        fs.readSync(fd, tail, 0, EDGE_BYTES, size - EDGE_BYTES)
        fs.ftruncateSync(fd, EDGE_BYTES)
        fs.appendFileSync(fd, Buffer.concat([Buffer.from(GAP), tail]))
      }
      this.size = fs.fstatSync(fd).size
    } finally {
      fs.closeSync(fd)
    }
  }
}
