import type { RunEvent } from "./events.ts"
import { inputOf } from "./history.ts"
import { LIMITS } from "./limits.ts"
import { clip } from "./text.ts"
import { VERSION } from "./version.ts"
import type { StreamEvent } from "./wire.ts"

type Unstamped<Event> = Event extends unknown ? Omit<Event, "timestamp"> : never

/** What every `system` event repeats. */
interface InUse {
  readonly session_id: string
  readonly model: string
}

const toWire = (event: RunEvent, inUse: InUse): Unstamped<StreamEvent> | undefined => {
  switch (event._tag) {
    case "Started": {
      const { provider, cwd, query } = event
      return { type: "system", subtype: "init", ...inUse, schema_version: 1, version: VERSION, provider, cwd, query }
    }
    case "Text":
      return { type: "text", text: event.text }
    case "ToolStarted":
      return {
        type: "tool_use",
        name: event.call.name,
        tool_call_id: event.call.id,
        parent_tool_call_id: event.by?.parentCallId,
        input: inputOf(event.call),
      }
    case "ToolFinished": {
      const output = clip(event.output, LIMITS.streamOutputChars)
      return {
        type: "tool_result",
        name: event.call.name,
        tool_call_id: event.call.id,
        parent_tool_call_id: event.by?.parentCallId,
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
    case "Learned":
    case "Said":
    case "Spent":
    case "Replied":
    case "Warned":
      return undefined
  }
}

/** Gives the public form of each event of one turn, if it has one. */
export const makeWireFormatter = (): ((event: RunEvent) => StreamEvent | undefined) => {
  let inUse: InUse = { session_id: "", model: "" }
  return (event) => {
    if (event._tag === "Started") inUse = { session_id: event.sessionId, model: event.model }
    if (event._tag === "FellBack" && !event.by) inUse = { ...inUse, model: event.model }
    const wire = toWire(event, inUse)
    return wire && { ...wire, timestamp: Date.now() }
  }
}
