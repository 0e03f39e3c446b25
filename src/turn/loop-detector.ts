import * as Effect from "effect/Effect"
import type { ToolResult } from "../domain/events.ts"
import { Partial } from "../domain/failure.ts"

const CYCLE_LENGTHS = [1, 2, 3]
const WARN_AT = 4
const STOP_AT = 10
/** A step that takes this long is waiting for something, which is polling and no loop. */
const SLOW_MS = 1000

const signatureOf = (results: ReadonlyArray<ToolResult>): string =>
  results
    .map(
      ({ call, output, outputFile }) =>
        call.name + call.arguments + (outputFile ? output.replace(outputFile, "") : output),
    )
    .join("\0")

/** Takes each step's results. Gives a warning for the model when steps begin to repeat, and fails if they go on. */
export const makeLoopDetector = (): ((
  results: ReadonlyArray<ToolResult>,
) => Effect.Effect<string | undefined, Partial>) => {
  let recent: Array<string> = []
  /** For each cycle length, how many steps in a row were the same as the one that many before. */
  let streaks = CYCLE_LENGTHS.map(() => 0)
  return (results) => {
    const signature = signatureOf(results)
    if (results.some(({ durationMs }) => durationMs >= SLOW_MS)) recent = []
    streaks = CYCLE_LENGTHS.map((length, at) => (recent.at(-length) === signature ? (streaks[at] ?? 0) + 1 : 0))
    recent = [...recent.slice(1 - CYCLE_LENGTHS.length), signature]
    const rounds = Math.max(...CYCLE_LENGTHS.map((length, at) => 1 + (streaks[at] ?? 0) / length))
    if (rounds >= STOP_AT)
      return new Partial({
        reason: "loop",
        message: `The model repeated the same calls, with the same results, ${STOP_AT} times.`,
      })
    return Effect.succeed(
      rounds === WARN_AT
        ? "You are repeating the same calls and getting the same results. Try something else, or the run will be stopped. To wait for something, sleep between checks."
        : undefined,
    )
  }
}
