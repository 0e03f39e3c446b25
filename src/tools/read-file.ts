import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { noSuchFile } from "../backend/files.ts"
import { imageTypeOf } from "../domain/image.ts"
import { isBinary, plural } from "../domain/text.ts"
import type { Arguments } from "./arguments.ts"
import { numberIn, PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import type { Encoding } from "./encoding.ts"
import { FileDecoder } from "./encoding.ts"
import { imageFor, MAX_IMAGE_BYTES } from "./images.ts"
import { Page } from "./page.ts"
import type { Done } from "./tool.ts"
import { defineTool, described, type Tool, ToolError } from "./tool.ts"

const MAX_LINES = 2000

const ENCODING_NOTES: Partial<Record<Encoding, string>> = {
  latin1: "[Not UTF-8: shown as Latin-1, in which edits are saved too.]\n",
  unknown: "[Not valid UTF-8: \ufffd stands for bytes that are not. Edits can hold only ASCII.]\n",
}

const textOfPage = (page: Page, ifEmpty: (lines: number) => string): string => {
  if (page.hasMore) return `${page.text}[More follows: read on with offset ${page.number}.]`
  page.finish()
  return page.text || ifEmpty(page.number - 1)
}

const shownImage = (path: string, bytes: Buffer, canSee: boolean): Either.Either<Done, ToolError> =>
  Either.mapBoth(imageFor(bytes, canSee), {
    onRight: (image) => ({ text: `[${path} is this image.]`, images: [image] }),
    onLeft: (why) => new ToolError({ message: `${path} is an image that can't be shown: ${why}.` }),
  })

const withLimit = ({ end_line, ...rest }: Arguments): Either.Either<Arguments, string> => {
  if ((numberIn(rest.offset) ?? 0) < 0) return Either.left("offset: counts from the start; for a file's end, use tail")
  const last = numberIn(end_line)
  if (end_line === undefined || last === -1) return Either.right(rest)
  const limit = (last ?? 0) - Math.max(1, numberIn(rest.offset) ?? 1) + 1
  if (limit < 1) return Either.left("end_line: must be a line's number, and not before the first")
  return (rest.limit ?? limit) === limit ? Either.right({ ...rest, limit }) : Either.left("end_line and limit differ")
}

const Input = Schema.Struct({
  path: Schema.String,
  offset: Schema.optional(described(Schema.Number, "First line, from 1")),
  limit: Schema.optional(described(Schema.Number, `Lines, at most ${MAX_LINES}`)),
})

export const readFile = ({ resolve, files, masker }: ToolContext, canSee: () => boolean): Tool =>
  defineTool({
    name: "read_file",
    description: `Read a text file (each line as NUMBER|text)${canSee() ? ", see an image," : ""} or list a folder.`,
    isReadOnly: true,
    input: Input,
    aliases: { path: PATH_ALIASES, offset: ["start_line", "line_start"], limit: ["max_lines"], end_line: ["line_end"] },
    translate: withLimit,
    action: ({ path }) => ({ _tag: "Read", path: resolve(path) }),
    run: Effect.fnUntraced(function* ({ path, offset = 1, limit = MAX_LINES }) {
      const page = new Page(
        Math.max(1, Math.floor(offset)),
        limit >= 1 ? Math.min(MAX_LINES, Math.floor(limit)) : MAX_LINES,
      )
      const [decoder, masked] = [new FileDecoder(), masker.stream()]
      const image: Array<Buffer> = []
      let kind: "text" | "image" | "binary" | undefined
      const found = yield* files.scan(resolve(path), (chunk) => {
        kind ??= imageTypeOf(chunk) ? "image" : isBinary(chunk) ? "binary" : "text"
        if (kind === "text") page.add(masked.push(decoder.push(chunk)))
        if (kind === "image") image.push(chunk)
        return (
          kind !== "binary" && !page.hasMore && image.reduce((size, { length }) => size + length, 0) <= MAX_IMAGE_BYTES
        )
      })
      if (found === "missing") return yield* noSuchFile(path)
      if (found === "folder") {
        page.add((yield* files.list(resolve(path))).sort().join("\n"))
        return { text: textOfPage(page, (count) => `[The folder ${path} has ${plural(count, "name")}.]`) }
      }
      if (kind === "image") return yield* shownImage(path, Buffer.concat(image), canSee())
      if (kind === "binary")
        return yield* new ToolError({
          message: `${path} is binary, or text in UTF-16. Inspect or convert it with the terminal.`,
        })
      if (!page.hasMore) page.add(masked.push(decoder.push(Buffer.alloc(0), true)) + masked.end("whole"))
      const note = ENCODING_NOTES[decoder.encoding ?? "utf8"] ?? ""
      return { text: note + textOfPage(page, (count) => `[${path} has ${plural(count, "line")}.]`) }
    }),
  })
