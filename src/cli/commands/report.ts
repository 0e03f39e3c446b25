import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { EXIT } from "../../domain/failure.ts"
import { digestStream } from "../../report/digest.ts"
import { htmlReport } from "../../report/html.ts"
import { markdownReport } from "../../report/markdown.ts"
import { writeOut } from "../../sinks/stdio.ts"
import { type Command, defineTask } from "../command.ts"
import { toggle, word } from "../flags.ts"
import { openInput, unreadable } from "../input.ts"

export const report: Command = defineTask({
  summary: "Summarize a stream-json file as Markdown; - is stdin",
  notes: "Exits with the run's own exit code, and with 1 if the stream has no result.",
  flags: Options.all({ html: toggle("--html", "Print one self-contained page, with a timeline and every call") }),
  args: word("FILE"),
  run: Effect.fnUntraced(function* ({ html }, path) {
    const digest = yield* Effect.tryPromise({
      try: () => digestStream(openInput(path)),
      catch: (error) => unreadable(path, error),
    })
    for (const piece of html ? htmlReport(digest) : [markdownReport(digest)]) yield* writeOut(piece)
    return digest.result?.exit_code ?? EXIT.failed
  }),
})
