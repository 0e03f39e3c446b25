import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { messageOf } from "../domain/failure.ts"
import type { Arguments } from "./arguments.ts"
import { numberIn, PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import type { Tool } from "./tool.ts"
import { defineTool, described, ToolError } from "./tool.ts"

const DEFAULT_LIMIT = 50
const MAX_LIMIT = 2000
const MAX_CONTEXT = 100

export const ripgrepPath: Effect.Effect<string, ToolError> = Effect.tryPromise({
  try: async () => (await import("@vscode/ripgrep")).rgPath,
  catch: (error) => new ToolError({ message: `ripgrep is missing (${messageOf(error)}). Use grep in the terminal.` }),
})

const wholeUpTo = (most: number, value = 0): number => Math.max(0, Math.min(most, Math.floor(value)))

/** Lines are always numbered, and context on one side is given on both. */
const fromGrep = ({ "-n": _, "-A": after, "-B": before, ...rest }: Arguments): Arguments => {
  const sides = [after, before].filter((side) => side !== undefined)
  const lines = [...sides, rest.context ?? 0].map((each) => numberIn(each) ?? Number.NaN)
  return {
    ...rest,
    ...(sides.length > 0 && { context: lines.some(Number.isNaN) ? sides : Math.max(...lines) }),
    ...(rest.output_mode === "files_with_matches" && { output_mode: "files_only" }),
  }
}

const Input = Schema.Struct({
  pattern: described(Schema.String, "A regex, or a glob such as *.ts if target is files"),
  target: Schema.optional(Schema.Literal("content", "files")),
  path: Schema.optional(described(Schema.String, "Folder or file to search")),
  file_glob: Schema.optional(described(Schema.String, "As in ripgrep: *.{js,ts}, src/**, !*.md")),
  output_mode: Schema.optional(Schema.Literal("content", "files_only", "count")),
  context: Schema.optional(described(Schema.Number, "Lines around each match")),
  ignore_case: Schema.optional(Schema.Boolean),
  literal: Schema.optional(Schema.Boolean),
  limit: Schema.optional(described(Schema.Number, `Default ${DEFAULT_LIMIT}`)),
  offset: Schema.optional(described(Schema.Number, "Results to skip")),
})

/** `isOffLimits` keeps credential files out of a search of the folder above them. */
export const searchFiles = (context: ToolContext, isOffLimits: (path: string) => boolean): Tool =>
  defineTool({
    name: "search_files",
    description: "Search file contents by regex, or find files by name. Skips what git ignores.",
    isReadOnly: true,
    input: Input,
    aliases: {
      pattern: ["query", "regex"],
      path: [...PATH_ALIASES, "directory", "dir", "dir_path"],
      file_glob: ["glob", "include", "file_pattern"],
      context: ["-C", "context_lines"],
      ignore_case: ["-i", "case_insensitive"],
      literal: ["fixed_strings"],
      limit: ["head_limit", "max_results"],
    },
    translate: (given) => Either.right(fromGrep(given)),
    action: ({ path = "." }) => ({ _tag: "Read", path: context.resolve(path) }),
    run: Effect.fnUntraced(function* (input) {
      const { search } = yield* Effect.promise(() => import("./search/search.ts"))
      const query = {
        pattern: input.pattern,
        mode: input.target === "files" ? ("names" as const) : (input.output_mode ?? "content"),
        path: context.resolve(input.path ?? "."),
        glob: input.file_glob,
        context: wholeUpTo(MAX_CONTEXT, input.context),
        ignoresCase: input.ignore_case === true,
        isLiteral: input.literal === true,
        limit: wholeUpTo(MAX_LIMIT, input.limit) || DEFAULT_LIMIT,
        offset: wholeUpTo(Infinity, input.offset),
      }
      return { text: yield* search(query, { ...context, isOffLimits, ripgrep: yield* ripgrepPath }) }
    }),
  })
