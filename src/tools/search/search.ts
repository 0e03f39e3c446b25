import { existsSync } from "node:fs"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { clip, plural } from "../../domain/text.ts"
import type { Processes } from "../../host/processes.ts"
import { ToolError } from "../tool.ts"
import { filterOf, nameFilterOf } from "./globs.ts"
import type { Query, SearchContext } from "./query.ts"
import type { Reach } from "./reach.ts"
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

const NOT_SEARCHED = "Skipped, unless path names them: links and what git ignores."

interface Outcome {
  readonly results: Results
  /** What ripgrep could not search, and why. */
  readonly trouble: string
}

const runRipgrep = Effect.fnUntraced(function* (
  query: Query,
  context: SearchContext,
  reach: Reach,
  more: ReadonlyArray<string> = [],
): Effect.fn.Return<Outcome, SystemError, Processes> {
  const { cwd, ripgrep, exec } = context
  const filters = yield* trying(systemError, () => [
    ...(query.mode === "names" ? [nameFilterOf(query, cwd)] : []),
    filterOf(query.glob, cwd, query.path),
  ])
  const accepts = (file: string): boolean => filters.every((filter) => filter.accepts(file))
  const narrowing = filters.find(({ flags }) => flags.length > 0)?.flags ?? []
  const flags = [...ALWAYS, ...reach.flags, ...narrowing, ...flagsFor(query), ...more]
  const tracked = new Set(reach.tracked.filter(accepts))

  let isWalking = true
  const results = new Results(query, context, (file) => accepts(file) && !(isWalking && tracked.has(file)))
  const complaints = new Set<string>()
  for (const paths of [[query.path], ...Arr.chunksOf(tracked, NAMED_AT_ONCE)]) {
    const launch = { command: ripgrep, args: [...flags, "--", ...paths], cwd }
    const { code, stderr } = yield* exec(launch, { onOutput: results.push })
    if (results.hasMore) break
    if (code !== 0 && code !== 1) complaints.add(complaintIn(stderr) || "ripgrep was killed.")
    isWalking = false
  }
  return { results, trouble: [...complaints].join("\n") }
})

/** "No matches" is said only if some file was searched. */
const whyNothing = Effect.fnUntraced(function* (query: Query, context: SearchContext, reach: Reach) {
  const { mode, glob, pattern } = query
  if (mode === "names") {
    const hint = /[\\^$|]|\.[*+]/.test(pattern) ? " For files, the pattern is a glob and not a regex." : ""
    return `No matches.${hint} ${NOT_SEARCHED}`
  }
  const { results } = yield* runRipgrep({ ...query, mode: "names", pattern: "", offset: 0, limit: 0 }, context, reach)
  if (results.count > 0) return `No matches in text files. ${NOT_SEARCHED}`
  return `Nothing was searched: ${glob ? `no file fits ${glob}` : "no file is there"}. ${NOT_SEARCHED}`
})

export const search = Effect.fnUntraced(function* (
  query: Query,
  context: SearchContext,
): Effect.fn.Return<string, ToolError | SystemError, Processes> {
  const { path, pattern, mode, offset, limit } = query
  if (!existsSync(path))
    return yield* new ToolError({ message: `There is no file or folder ${path}. A glob goes in file_glob.` })
  const reach = yield* reachOf(path, context)
  const first = yield* runRipgrep(query, context, reach)
  const mayBeLatin1 = first.results.count === 0 && mode !== "names" && /[\xa0-\xff]/.test(pattern)
  const { results, trouble } = mayBeLatin1 ? yield* runRipgrep(query, context, reach, ["--encoding=latin1"]) : first

  if (results.count === 0)
    return yield* trouble ? new ToolError({ message: trouble }) : whyNothing(query, context, reach)
  if (results.count <= offset) return `[There are only ${plural(results.count, "result")}.]`
  return [
    ...results.lines(),
    ...(results.hasMore ? [`[More results exist: narrow the search, or go on with offset ${offset + limit}.]`] : []),
    ...(trouble ? [`[Not everything could be searched: ${trouble}]`] : []),
  ].join("\n")
})
