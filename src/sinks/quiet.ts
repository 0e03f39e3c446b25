import { printable } from "../domain/text.ts"
import { type EventSink, renderingSink } from "./sink.ts"
import { isStdoutTerminal } from "./stdio.ts"

/** `-Q`: the final answer and nothing else. A run that failed has no final answer. */
export const quietSink = (): EventSink =>
  renderingSink((event) => {
    if (event._tag !== "Ended" || event.result.exit_code !== 0) return ""
    return `${isStdoutTerminal() ? printable(event.result.text) : event.result.text}\n`
  })
