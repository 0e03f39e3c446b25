import type { RunEvent } from "../domain/events.ts"
import { inputOf } from "../domain/history.ts"
import { toJsonLine } from "../domain/json.ts"
import { LIMITS } from "../domain/limits.ts"
import { clip } from "../domain/text.ts"
import { VERSION } from "../domain/version.ts"
import type { StreamEvent } from "../domain/wire.ts"
import { type EventSink, renderingSink } from "./sink.ts"

type Unstamped<Event> = Event extends unknown ? Omit<Event, "timestamp"> : never

/** What every `system` event repeats. */
interface InUse {
  readonly session_id: string
  readonly model: string
}

const toWire = (event: RunEvent, inUse: InUse): Unstamped<StreamEvent> | undefined => {
  switch (event._tag) {
    case "Started": {
      const { provider, cwd } = event
      return { type: "system", subtype: "init", ...inUse, schema_version: 1, version: VERSION, provider, cwd }
    }
    case "Text":
      return { type: "text", text: event.text }
    case "ToolStarted":
      return { type: "tool_use", name: event.call.name, tool_call_id: event.call.id, input: inputOf(event.call) }
    case "ToolFinished": {
      const output = clip(event.output, LIMITS.streamOutputChars)
      return {
        type: "tool_result",
        name: event.call.name,
        tool_call_id: event.call.id,
        output,
        truncated: output !== event.output,
        duration_ms: event.durationMs,
        is_error: event.isError,
      }
    }
    case "Retrying":
    case "FellBack": {
      const setback = { ...inUse, reason: event.reason, error: event.error, discard_chars: event.discardChars }
      return event._tag === "Retrying"
        ? { type: "system", subtype: "retry", ...setback, attempt: event.attempt, delay_ms: event.delayMs }
        : { type: "system", subtype: "fallback", ...setback, provider: event.provider }
    }
    case "Compacted":
      return { type: "system", subtype: "compaction", ...inUse }
    case "Ended":
      return { type: "result", ...event.result }
    case "Said":
    case "Spent":
    case "Replied":
    case "Warned":
      return undefined
  }
}

/** `--format stream-json`. */
export const jsonlSink = (): EventSink => {
  let inUse: InUse = { session_id: "", model: "" }
  return renderingSink((event) => {
    if (event._tag === "Started") inUse = { session_id: event.sessionId, model: event.model }
    if (event._tag === "FellBack") inUse = { ...inUse, model: event.model }
    const wire = toWire(event, inUse)
    return wire ? toJsonLine({ ...wire, timestamp: Date.now() }) : ""
  })
}
