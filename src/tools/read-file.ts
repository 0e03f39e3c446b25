import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { noSuchFile } from "../backend/files.ts"
import { LIMITS } from "../domain/limits.ts"
import { firstCodePoints, isBinary, plural } from "../domain/text.ts"
import type { Arguments } from "./arguments.ts"
import { numberIn, PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import { defineTool, described, type Tool, ToolError } from "./tool.ts"

const MAX_LINES = 2000
const LINE_CHARS = 4000
const PAGE_CHARS = LIMITS.modelOutputChars - 2 * LINE_CHARS - 500

/** Picks a page of numbered lines out of text that arrives in pieces, holding no more than the page. */
class Page {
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
    if (this.number >= this.first)
      this.text += `${this.number}|${shown}${shown === line ? "" : " [… line cut: use the terminal for the rest]"}\n`
    this.number++
    this.line = ""
  }
}

const withLimit = ({ end_line, ...rest }: Arguments): Either.Either<Arguments, string> => {
  const last = numberIn(end_line)
  if (end_line === undefined || last === -1) return Either.right(rest)
  const limit = (last ?? 0) - Math.max(1, numberIn(rest.offset) ?? 1) + 1
  if (limit < 1) return Either.left("end_line: must be a line's number, and not before the first")
  return (rest.limit ?? limit) === limit ? Either.right({ ...rest, limit }) : Either.left("end_line and limit differ")
}

export const readFile = ({ resolve, files, masker }: ToolContext): Tool =>
  defineTool({
    name: "read_file",
    description: "Read a text file. Each line is shown as NUMBER|text.",
    isReadOnly: true,
    input: Schema.Struct({
      path: Schema.String,
      offset: Schema.optional(described(Schema.Number, "First line, from 1")),
      limit: Schema.optional(described(Schema.Number, `Lines, at most ${MAX_LINES}`)),
    }),
    aliases: { path: PATH_ALIASES, offset: ["start_line", "line_start"], limit: ["max_lines"], end_line: ["line_end"] },
    translate: withLimit,
    action: ({ path }) => ({ _tag: "Read", path: resolve(path) }),
    run: Effect.fnUntraced(function* ({ path, offset = 1, limit = MAX_LINES }) {
      const page = new Page(
        Math.max(1, Math.floor(offset)),
        limit >= 1 ? Math.min(MAX_LINES, Math.floor(limit)) : MAX_LINES,
      )
      const [decoder, masked] = [new TextDecoder(), masker.stream()]
      let isText: boolean | undefined
      const exists = yield* files.scan(resolve(path), (chunk) => {
        isText ??= !isBinary(chunk)
        if (isText) page.add(masked.push(decoder.decode(chunk, { stream: true })))
        return isText && !page.hasMore
      })
      if (!exists) return yield* noSuchFile(path)
      if (isText === false)
        return yield* new ToolError({
          message: `${path} is binary, or text in UTF-16. Inspect or convert it with the terminal.`,
        })
      page.add(masked.push(decoder.decode()) + masked.end("whole"))
      if (page.hasMore) return { text: `${page.text}[More follows: read on with offset ${page.number}.]` }
      page.finish()
      return { text: page.text || `[${path} has ${plural(page.number - 1, "line")}.]` }
    }),
  })
