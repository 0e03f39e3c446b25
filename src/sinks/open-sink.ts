import { jsonlSink } from "./jsonl.ts"
import { quietSink } from "./quiet.ts"
import type { EventSink } from "./sink.ts"
import { observed } from "./sink.ts"
import { diagnose } from "./stdio.ts"
import { traceOf } from "./verbose.ts"
import type { ViewOptions } from "./view.ts"

export interface Output extends ViewOptions {
  readonly format: "stream-json" | "quiet" | "pretty"
  readonly verbose: boolean
  readonly progress: boolean
}

const views = (): Promise<typeof import("./pretty.ts")> => import("./pretty.ts")

/** The sink for one turn: the format on stdout, and diagnostics and `--progress` on stderr. */
export const openSink = async (output: Output): Promise<EventSink> => {
  const { format, verbose, progress } = output
  const sink =
    format === "stream-json" ? jsonlSink() : format === "quiet" ? quietSink() : (await views()).prettySink(output)
  return observed(progress ? (await views()).withProgress(sink, output) : sink, (events) => {
    for (const event of events) {
      const line = event._tag === "Warned" ? `warning: ${event.message}` : verbose && traceOf(event)
      if (line) diagnose(line)
    }
  })
}
