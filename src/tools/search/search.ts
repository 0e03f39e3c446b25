import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { clip, plural } from "../../domain/text.ts"
import type { Processes } from "../../host/processes.ts"
import { ToolError } from "../tool.ts"
import { filterOf, nameFilterOf } from "./globs.ts"
import type { Query, SearchContext } from "./query.ts"
import { reachOf } from "./reach.ts"
import { Results } from "./results.ts"

/** Sorted, so that `offset` goes on where the last page ended. */
const ALWAYS = ["--no-config", "--hidden", "--no-ignore-dot", "--glob=!.git", "--sort=path", "--null"]
const MODE_FLAGS = {
  content: ["--line-number", "--column", "--no-heading", "--max-columns=100000"],
  files_only: ["--files-with-matches"],
  count: ["--count"],
}
const NAMED_AT_ONCE = 500

const flagsFor = ({ pattern, mode, context, ignoresCase, isLiteral }: Query): Array<string> =>
  mode === "names"
    ? ["--files"]
    : [
        ...MODE_FLAGS[mode],
        "--with-filename",
        "--crlf",
        `--context=${context}`,
        // The second engine has look-around and back-references.
        isLiteral ? "--fixed-strings" : "--engine=auto",
        ...(ignoresCase ? ["--ignore-case"] : []),
        ...((isLiteral ? /[\r\n]/ : /[\r\n]|(?<!\\)(\\\\)*\\[rn]/).test(pattern) ? ["--multiline"] : []),
        `--regexp=${pattern}`,
      ]

/** ripgrep's complaint, without its advice, which is about flags that the model can't pass. */
const complaintIn = (stderr: string): string => {
  const regexError = stderr.match(/regex parse error:[\s\S]*?\nerror: .*/)?.[0]
  if (regexError) return `${regexError}\nEscape it, or set literal.`
  return clip(stderr.trim().split("\n\n")[0]?.replace(/^rg: /gm, "") ?? "", 1000)
}

const nothingFound = ({ mode, glob, pattern }: Query): string => {
  const skipped = mode === "names" ? "links and what git ignores" : "links, binary files and what git ignores"
  const hint =
    mode === "names" && /[\\^$|]|\.[*+]/.test(pattern) ? " For files, the pattern is a glob and not a regex." : ""
  return `No matches${glob ? ` in files that fit ${glob}` : ""}.${hint} Skipped, unless path names them: ${skipped}.`
}

export const search = Effect.fnUntraced(function* (
  query: Query,
  context: SearchContext,
): Effect.fn.Return<string, ToolError | SystemError, Processes> {
  const { cwd, ripgrep, exec } = context
  const { path, pattern, mode, offset, limit } = query
  const filters = yield* trying(systemError, () => [
    filterOf(query.glob, cwd, path),
    ...(mode === "names" ? [nameFilterOf(query, cwd)] : []),
  ])
  const accepts = (file: string): boolean => filters.every((filter) => filter.accepts(file))
  const reach = yield* reachOf(path, context)
  const tracked = new Set(reach.tracked.filter(accepts))
  const flags = [
    ...ALWAYS,
    ...reach.flags,
    ...(filters.findLast((each) => each.flags.length)?.flags ?? []),
    ...flagsFor(query),
  ]

  let isWalking = true
  const results = new Results(query, context, (file) => accepts(file) && !(isWalking && tracked.has(file)))
  const complaints: Array<string> = []
  const searchAll = Effect.fnUntraced(function* (more: ReadonlyArray<string>) {
    for (const [at, paths] of [[path], ...Arr.chunksOf(tracked, NAMED_AT_ONCE)].entries()) {
      if (results.hasMore || complaints.some((each) => each.startsWith("regex"))) return
      isWalking = at === 0
      const launch = { command: ripgrep, args: [...flags, ...more, "--", ...paths], cwd }
      const { code, stderr } = yield* exec(launch, { onOutput: results.push })
      if (code === 2 || (code === null && !results.hasMore))
        complaints.push(complaintIn(stderr) || "ripgrep was killed.")
    }
  })
  yield* searchAll([])
  const mayBeLatin1 = mode !== "names" && /[\xa0-\xff]/.test(pattern)
  if (results.count === 0 && complaints.length === 0 && mayBeLatin1) yield* searchAll(["--encoding=latin1"])

  const trouble = complaints.join("\n")
  if (results.count === 0) return trouble ? yield* new ToolError({ message: trouble }) : nothingFound(query)
  if (results.count <= offset) return `[There are only ${plural(results.count, "result")}.]`
  return [
    ...results.lines(),
    ...(results.hasMore ? [`[More results exist: narrow the search, or go on with offset ${offset + limit}.]`] : []),
    ...(trouble ? [`[Not everything could be searched: ${trouble}]`] : []),
  ].join("\n")
})
