import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { withGrace } from "../../domain/cancellation.ts"
import { usageError } from "../../domain/errors.ts"
import { SEVERITIES } from "../../report/findings.ts"
import { chatFlags } from "../chat-flags.ts"
import { type Command, defineCommand } from "../command.ts"
import { choice, text } from "../flags.ts"
import { oneShot } from "../one-shot.ts"
import { reviewJob } from "../review/job.ts"
import { reviewLines } from "../review/present.ts"
import { sessionOptionsOf } from "../session-options.ts"
import { modeOf, readTask } from "./chat.ts"

const NOTES = `It takes chat's flags; a query says what to look for. It only reads, unless --sandbox lets it run commands.

Examples:
  hermes review --base main
  hermes review --fail-on error --format stream-json > run.jsonl; hermes report run.jsonl --format sarif`

export const review: Command = defineCommand({
  summary: "Review the changes since the merge base",
  notes: NOTES,
  flags: {
    base: text("--base REF", "What the change will be merged into; by default, the pull request's target or main"),
    failOn: choice("--fail-on", "Fail if a finding is this severe, or worse", SEVERITIES),
    ...chatFlags,
  },
  args: Args.none,
  run: Effect.fnUntraced(function* ({ base, failOn, ...flags }) {
    const misfit = [
      flags.outputSchema && "--output-schema",
      flags.requireChange && "--require-change",
      flags.tui && "--tui",
    ].find(Boolean)
    if (misfit) return yield* usageError(`A review can't be given ${misfit}.`)
    const hasQuery = (flags.query ?? flags.queryFile ?? flags.prompt) !== undefined
    const mode = yield* modeOf(hasQuery ? flags : { ...flags, query: "" })
    const options = yield* sessionOptionsOf(flags)
    const task = (yield* withGrace(readTask(flags), 0)) ?? { query: "" }
    const output = { ...flags, format: mode === "interactive" ? "pretty" : mode, present: reviewLines } as const
    // An empty value is what a workflow passes outside a pull request.
    return yield* oneShot(options, task, output, reviewJob({ base: base || undefined, failOn }))
  }),
})
