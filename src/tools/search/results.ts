import { relative } from "node:path"
import { isWithin } from "../../host/files.ts"
import { textOf } from "../encoding.ts"
import type { Query, SearchContext } from "./query.ts"

const LINE_CHARS = 300
/** After the file's name and a NUL: a match with its column, or a line of context. */
const NUMBERED = /^(\d+)(?::(\d+):|-)/

interface Row {
  readonly file: string
  readonly line: number
  readonly isMatch: boolean
  /** What follows the file's name, which a line of context goes without. */
  readonly text: string
}

/** The part of a long line that has the match. */
const around = (text: string, column: number): string => {
  if (text.length <= LINE_CHARS) return text
  const start = Math.max(0, Math.min(column - LINE_CHARS / 3, text.length - LINE_CHARS))
  const end = start + LINE_CHARS
  return `${start > 0 ? "… " : ""}${text.slice(start, end).toWellFormed()}${end < text.length ? " …" : ""}`
}

const decoded = (bytes: string): string => textOf(Buffer.from(bytes, "latin1"))

/** Reads ripgrep's output, and keeps one page of it. */
export class Results {
  /** Skipped ones too, and one more than the page holds if there is one. */
  count = 0
  private rows: Array<Row> = []
  private unread = ""
  private current = { name: "", file: "", isWanted: false }

  constructor(
    private readonly query: Query,
    private readonly context: SearchContext,
    private readonly accepts: (file: string) => boolean,
  ) {}

  get hasMore(): boolean {
    return this.count > this.query.offset + this.query.limit
  }

  /** Gives false once it has seen enough. */
  readonly push = (chunk: Buffer): boolean => {
    const isList = this.query.mode === "names" || this.query.mode === "files_only"
    const records = (this.unread + chunk.toString("latin1")).split(isList ? "\0" : "\n")
    this.unread = records.pop() ?? ""
    for (const record of records) {
      const [name = "", rest] = record.split("\0", 2)
      // What has no NUL is a separator, or a remark on a binary file.
      if (!this.hasMore && (isList || rest !== undefined) && this.isWanted(name)) this.add(rest)
    }
    return !this.hasMore
  }

  lines(): Array<string> {
    const { cwd } = this.context
    const shortPath = (file: string): string => (isWithin(cwd, file) ? relative(cwd, file) : file)
    const matches = this.rows.filter(({ isMatch }) => isMatch)
    const isNear = (row: Row, match: Row | undefined): boolean =>
      row.file === match?.file && Math.abs(row.line - match.line) <= this.query.context
    const first = this.rows.findIndex((row) => isNear(row, matches[0]))
    const shown = this.rows.slice(first, this.rows.findLastIndex((row) => isNear(row, matches.at(-1))) + 1)
    return shown.flatMap(({ file, line, isMatch, text }, at) => {
      const before = shown[at - 1]
      const isApart = this.query.context > 0 && line > 0 && before && (before.file !== file || before.line + 1 !== line)
      return [...(isApart ? ["--"] : []), (isMatch ? shortPath(file) : "") + text]
    })
  }

  private isWanted(name: string): boolean {
    if (name !== this.current.name) {
      const file = decoded(name)
      this.current = { name, file, isWanted: this.accepts(file) && !this.context.isOffLimits(file) }
    }
    return this.current.isWanted
  }

  private add(rest: string | undefined): void {
    const row = this.rowOf(rest)
    if (row.isMatch) this.count++
    if (row.isMatch && this.count <= this.query.offset) this.rows = []
    else if (!this.hasMore) this.rows.push(row)
  }

  /** `rest` is what ripgrep says of the current file: nothing, a count, or a line. */
  private rowOf(rest: string | undefined): Row {
    const { file } = this.current
    if (rest === undefined) return { file, line: 0, isMatch: true, text: "" }
    const [prefix = "", line, column] = rest.match(NUMBERED) ?? []
    const body = around(this.context.masker.text(decoded(rest.slice(prefix.length)).trimEnd()), Number(column ?? 0))
    if (line === undefined) return { file, line: 0, isMatch: true, text: `:${body}` }
    const isMatch = column !== undefined
    return { file, line: Number(line), isMatch, text: isMatch ? `:${line}:${body}` : `${line}-${body}` }
  }
}
