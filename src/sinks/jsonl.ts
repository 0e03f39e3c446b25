import { toJsonLine } from "../domain/json.ts"
import { makeWireFormatter } from "../domain/to-wire.ts"
import type { EventSink } from "./sink.ts"
import { renderingSink } from "./sink.ts"
import { inertJson } from "./workflow-commands.ts"

/** `--format stream-json`. */
export const jsonlSink = (): EventSink => {
  const toWire = makeWireFormatter()
  return renderingSink((event) => {
    const wire = toWire(event)
    return wire ? inertJson(toJsonLine(wire)) : ""
  })
}
