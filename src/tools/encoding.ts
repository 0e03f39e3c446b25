import { isAscii, isUtf8 } from "node:buffer"
import * as Either from "effect/Either"
import { MIB } from "../domain/limits.ts"

/** Latin-1 gives every byte a character, so text in any one-byte encoding comes back from the model unchanged. */
export type Encoding = "utf8" | "latin1" | "utf16" | "unknown"

const UTF8_SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}/

/** `unknown` is UTF-8 with stray bytes, or an encoding of several bytes a character, such as Shift JIS. */
export const encodingOf = (bytes: Buffer): Encoding => {
  if (isUtf8(bytes)) return "utf8"
  if (/^(fffe|feff)$/.test(bytes.toString("hex", 0, 2))) return "utf16"
  return UTF8_SEQUENCE.test(bytes.toString("latin1")) ? "unknown" : "latin1"
}

export const textOf = (bytes: Buffer, encoding: Encoding = encodingOf(bytes)): string =>
  bytes.toString(encoding === "latin1" ? "latin1" : "utf8")

/** The bytes that stand for `text` in such a file, or why there are none. */
export const bytesOf = (text: string, encoding: Encoding): Either.Either<Buffer, string> => {
  if (encoding === "utf8") return Either.right(Buffer.from(text))
  if (encoding === "utf16") return Either.left("it is UTF-16")
  const [misfit] = text.match(encoding === "latin1" ? /[\u0100-\u{10ffff}]/u : /\P{ASCII}/u) ?? []
  if (misfit === undefined) return Either.right(Buffer.from(text, "latin1"))
  return Either.left(
    encoding === "latin1"
      ? `it is not UTF-8, and Latin-1 has no "${misfit}"`
      : `it is not valid UTF-8, so there is no telling how it would spell "${misfit}"`,
  )
}

/** Decodes a file that comes in chunks. The first that is not ASCII tells the encoding. */
export class FileDecoder {
  encoding: Encoding | undefined
  private readonly utf8 = new TextDecoder()
  private undecided = Buffer.alloc(0)

  push(chunk: Buffer, isLast = false): string {
    if (this.encoding)
      return this.encoding === "latin1" ? chunk.toString("latin1") : this.utf8.decode(chunk, { stream: !isLast })
    const bytes = Buffer.concat([this.undecided, chunk])
    // A chunk can end inside a character, but not after an ASCII byte.
    const whole = isLast || bytes.length > MIB ? bytes.length : bytes.findLastIndex((byte) => byte < 0x80) + 1
    this.undecided = bytes.subarray(whole)
    if (isAscii(bytes.subarray(0, whole))) return bytes.toString("latin1", 0, whole)
    this.encoding = encodingOf(bytes.subarray(0, whole))
    return this.push(bytes, isLast)
  }
}
