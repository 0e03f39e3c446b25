import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { UsageError } from "../domain/errors.ts"
import { messageOf } from "../domain/failure.ts"
import { attachment } from "../domain/history.ts"
import { imageTypeOf } from "../domain/image.ts"
import { LIMITS, MIB } from "../domain/limits.ts"
import type { Image } from "../domain/message.ts"
import { decodeUtf8, isBinary, withUnixLines } from "../domain/text.ts"
import type { Task } from "../session/options.ts"

const nameOf = (path: string): string => (path === "-" ? "stdin" : path)

/** The bytes of a file that the command line names; `-` is stdin. */
export const openInput = (path: string): AsyncIterable<Buffer> =>
  path === "-" ? process.stdin : fs.createReadStream(path)

export const unreadable = (path: string, error: unknown): UsageError =>
  new UsageError({ message: `Can't read ${nameOf(path)}: ${messageOf(error)}.` })

const readBytes = (path: string, limit: number): Effect.Effect<Buffer, UsageError> =>
  Effect.tryPromise({
    try: async () => {
      const chunks: Array<Buffer> = []
      let size = 0
      for await (const chunk of openInput(path)) {
        size += chunk.length
        if (size > limit) throw new Error(`it is over the limit of ${limit / MIB} MiB`)
        chunks.push(chunk)
      }
      return Buffer.concat(chunks)
    },
    catch: (error) => unreadable(path, error),
  })

export const readText = (path: string, limit: number = LIMITS.inputBytes): Effect.Effect<string, UsageError> =>
  Effect.flatMap(readBytes(path, limit), (bytes) =>
    Effect.try({
      try: () => withUnixLines(decodeUtf8(bytes)),
      catch: () => unreadable(path, "it is not UTF-8 text; save it as UTF-8"),
    }),
  )

const readAttachment = Effect.fnUntraced(function* (path: string): Effect.fn.Return<Image | string, UsageError> {
  const bytes = yield* readBytes(path, LIMITS.inputBytes)
  const mediaType = imageTypeOf(bytes)
  if (mediaType) return { mediaType, base64: bytes.toString("base64") }
  if (isBinary(bytes)) return yield* unreadable(path, "it is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image")
  // A diff may quote a file in any encoding, so a stray byte is no reason to refuse it.
  return attachment(nameOf(path), new TextDecoder().decode(bytes))
})

export const readAttachments = (paths: ReadonlyArray<string>): Effect.Effect<Omit<Task, "query">, UsageError> =>
  Effect.map(Effect.forEach(paths, readAttachment), (parts) => ({
    attached: parts.filter((part) => typeof part === "string").join(""),
    images: parts.filter((part) => typeof part !== "string"),
  }))
