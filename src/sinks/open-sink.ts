import * as Chunk from "effect/Chunk"
import * as Sink from "effect/Sink"
import type { RunEvent } from "../domain/events.ts"
import { jsonlSink } from "./jsonl.ts"
import { quietSink } from "./quiet.ts"
import type { EventSink } from "./sink.ts"
import { diagnose } from "./stdio.ts"
import { traceOf } from "./verbose.ts"

export interface Output {
  readonly format: "stream-json" | "quiet" | "pretty"
  readonly verbose: boolean
  readonly progress: boolean
  /** Stills the spinner while something else uses the terminal. */
  readonly isPaused?: () => boolean
}

/** The sink for one turn: the format on stdout, and diagnostics on stderr. */
export const openSink = async ({ format, verbose, isPaused }: Output): Promise<EventSink> => {
  const sink =
    format === "stream-json"
      ? jsonlSink()
      : format === "quiet"
        ? quietSink()
        : (await import("./pretty.ts")).prettySink(isPaused)
  const report = (event: RunEvent): void => {
    const line = event._tag === "Warned" ? `warning: ${event.message}` : verbose && traceOf(event)
    if (line) diagnose(line)
  }
  return Sink.mapInputChunks(sink, (events: Chunk.Chunk<RunEvent>) => {
    Chunk.forEach(events, report)
    return events
  })
}
