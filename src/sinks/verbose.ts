import type { RunEvent } from "../domain/events.ts"
import { formatDuration, oneLine } from "../domain/text.ts"

/** The line that `-v` adds to stderr for an event, if any. */
export const traceOf = (event: RunEvent): string | undefined => {
  switch (event._tag) {
    case "Started":
      return `start: ${event.provider} ${event.model} in ${event.cwd}`
    case "Said":
      return `${event.message.kind}: ${oneLine(event.message.content, 200)}`
    case "Spent":
      return `model call: ${JSON.stringify(event.usage)}`
    case "ToolFinished":
      return `${event.call.name} ${event.isError ? "failed" : "done"} in ${formatDuration(event.durationMs)}: ${oneLine(event.call.arguments, 200)}`
    case "Retrying":
    case "FellBack":
      return `${event._tag === "Retrying" ? "retry" : "fallback"}: ${event.error}`
    default:
      return undefined
  }
}
