import * as Effect from "effect/Effect"
import { usageError } from "../../domain/errors.ts"
import type { Partial } from "../../domain/failure.ts"
import { codeQualityReport, githubReport, sarifReport } from "../../report/annotations.ts"
import { htmlReport } from "../../report/html.ts"
import { markdownReport, pullRequestReport } from "../../report/markdown.ts"
import type { Runs } from "../../report/runs.ts"
import { readRuns } from "../../report/runs.ts"
import { diagnose, printJson, printLines, writeOut } from "../../sinks/stdio.ts"
import { type Command, defineTask } from "../command.ts"
import { choice, toggle, word } from "../flags.ts"
import { openInput, unreadable } from "../input.ts"

const FINDINGS_FORMATS = ["github", "sarif", "codequality"] as const
const FORMATS = ["markdown", "html", "pr", ...FINDINGS_FORMATS] as const

const WRITERS: Readonly<Record<(typeof FORMATS)[number], (runs: Runs) => Effect.Effect<void, Partial>>> = {
  markdown: (runs) => printLines([markdownReport(runs)]),
  html: Effect.fnUntraced(function* (runs) {
    for (const piece of htmlReport(runs)) yield* writeOut(piece)
  }),
  pr: (runs) => printLines([pullRequestReport(runs)]),
  github: (runs) => writeOut(githubReport(runs)),
  sarif: (runs) => printJson(sarifReport(runs)),
  codequality: (runs) => printJson(codeQualityReport(runs)),
}

export const report: Command = defineTask({
  summary: "Report on a stream-json file; - is stdin",
  notes: `pr is a pull request's body. github, sarif and codequality give the findings of hermes review.
Exits with the run's own exit code, and with 1 if the stream has no result. Of several runs, any failure counts.`,
  flags: {
    format: choice("--format", "markdown by default", FORMATS),
    html: toggle("--html", "Short for --format html: one page, with the diff, a timeline and every call"),
  },
  args: word("FILE"),
  run: Effect.fnUntraced(function* ({ html, format = html ? "html" : "markdown" }, path) {
    if (html && format !== "html") return yield* usageError(`Give --html or --format ${format}, not both.`)
    const runs = yield* Effect.tryPromise({
      try: () => readRuns(openInput(path)),
      catch: (error) => unreadable(path, error),
    })
    if (!runs.isReviewed && FINDINGS_FORMATS.some((each) => each === format))
      diagnose("warning: A run in this stream is not a finished review, so a lack of findings proves nothing.")
    yield* WRITERS[format](runs)
    return runs.exitCode
  }),
})
