import { basename, dirname, relative } from "node:path"
import { StringDecoder } from "node:string_decoder"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { messageOf } from "../domain/failure.ts"
import { matchesGlob } from "../domain/glob.ts"
import { clip } from "../domain/text.ts"
import { isWithin } from "../host/files.ts"
import type { ToolContext } from "./context.ts"
import { defineTool, described, type Tool, ToolError } from "./tool.ts"

const DEFAULT_LIMIT = 50
const MAX_LIMIT = 2000
const LINE_CHARS = 300

export const ripgrepPath: Effect.Effect<string, ToolError> = Effect.tryPromise({
  try: async () => (await import("@vscode/ripgrep")).rgPath,
  catch: (error) => new ToolError({ message: `ripgrep is missing (${messageOf(error)}). Use grep in the terminal.` }),
})

/** As a file type, because ripgrep's `--glob` overrides .gitignore. A type knows names alone, not folders. */
const nameFilter = (glob: string): Array<string> => ["--type-add", `wanted:${basename(glob)}`, "--type", "wanted"]

const isInFolderOf = (glob: string, file: string): boolean =>
  dirname(glob) === "." ||
  matchesGlob(`*/${dirname(glob).replace(/^\.?\/|\/?\*\*\/?/g, "*")}/*`.replace("*/*", "*"), file)

/** `isOffLimits` keeps credential files out of a search of the folder above them. */
export const searchFiles = (
  { cwd, resolve, exec, masker }: ToolContext,
  isOffLimits: (path: string) => boolean,
): Tool =>
  defineTool({
    name: "search_files",
    description: "Search file contents by regex, or find files by name. Skips what .gitignore lists.",
    isReadOnly: true,
    input: Schema.Struct({
      pattern: described(Schema.String, "A regex, or a glob such as *.ts if target is files"),
      target: Schema.optional(Schema.Literal("content", "files")),
      path: Schema.optional(described(Schema.String, "Folder or file to search")),
      file_glob: Schema.optional(described(Schema.String, "Only files that match")),
      limit: Schema.optional(described(Schema.Number, `Default ${DEFAULT_LIMIT}`)),
    }),
    action: ({ path = "." }) => ({ _tag: "Read", path: resolve(path) }),
    run: Effect.fnUntraced(function* ({ pattern, target = "content", path = ".", file_glob, limit = DEFAULT_LIMIT }) {
      const most = limit >= 1 ? Math.min(MAX_LIMIT, Math.floor(limit)) : DEFAULT_LIMIT
      const nameGlob = /[*?[{]/.test(pattern) ? pattern : pattern.replace(/[^/]*$/, "*$&*").replace(/^\*\.?\*$/, "*")
      const glob = (target === "files" ? nameGlob : file_glob) || "*"
      const search = [
        "--null",
        "--line-number",
        "--with-filename",
        "--no-heading",
        "--max-columns=100000",
        "--regexp",
        pattern,
      ]
      const args = [
        "--no-config",
        "--hidden",
        "--no-require-git",
        "--glob=!.git",
        ...nameFilter(glob),
        ...(target === "files" ? ["--files"] : search),
      ]
      const launch = { command: yield* ripgrepPath, args: [...args, "--", resolve(path)], cwd }

      const found: Array<{ readonly file: string; readonly match: string }> = []
      const decoder = new StringDecoder("utf8")
      let rest = ""
      const onOutput = (chunk: Buffer): boolean => {
        const lines = (rest + decoder.write(chunk)).split("\n")
        rest = lines.pop() ?? ""
        for (const line of lines) {
          const [file = "", match] = line.split("\0", 2)
          if (!isInFolderOf(glob, file) || isOffLimits(file)) continue
          const shown = match === undefined ? "" : `:${clip(masker.text(match.trimEnd()), LINE_CHARS, " … ")}`
          if (found.push({ file: isWithin(cwd, file) ? relative(cwd, file) : file, match: shown }) > most) return false
        }
        return true
      }
      const { code, stderr } = yield* exec(launch, { onOutput })
      if (found.length === 0 && (code === 2 || stderr) && !stderr.includes("No files were searched"))
        return yield* new ToolError({ message: stderr.trim() })
      const lines = found
        .slice(0, most)
        .sort((a, b) => Number(a.file > b.file) - Number(a.file < b.file))
        .map(({ file, match }) => file + match)
      const more = found.length > most ? ["[More results exist: narrow the search, or raise limit.]"] : []
      return { text: [...lines, ...more].join("\n") || "No matches." }
    }),
  })
