import * as Effect from "effect/Effect"
import * as Sink from "effect/Sink"
import type { Output } from "./open-sink.ts"
import type { EventSink } from "./sink.ts"
import { observed, renderingSink } from "./sink.ts"
import { isOutputShared, screen, writeLog, writeOut } from "./stdio.ts"
import { FRAME_MS, View } from "./view.ts"

const LOG_TICK_MS = 1000

/** Between events, a terminal's spinner turns and a log is told what is taking long. */
const ticking = (sink: EventSink, view: View, write: (text: string) => Effect.Effect<void, unknown>): EventSink => {
  const { isLive, isLog } = view.display
  if (!isLive && !isLog) return sink
  const tick = Effect.suspend(() => write(view.tick(Date.now())))
  const ticks = Effect.ignore(Effect.forever(Effect.delay(tick, isLive ? FRAME_MS : LOG_TICK_MS)))
  return Sink.unwrapScoped(Effect.as(Effect.forkScoped(Effect.interruptible(ticks)), sink))
}

/** The person's view, on stdout. */
export const prettySink = (output: Output): EventSink => {
  const view = new View(screen(), output)
  return ticking(
    renderingSink((event) => view.render(event, Date.now())),
    view,
    writeOut,
  )
}

/** `--progress`: the person's view on stderr, unless it is going to the same place already. */
export const withProgress = (sink: EventSink, output: Output): EventSink => {
  const isShared = isOutputShared()
  if (isShared && output.format === "pretty") return sink
  // Nothing can be redrawn, or left half written, between another writer's lines.
  const between = isShared && output.format === "stream-json" && { isLive: false, isLog: true }
  const view = new View({ ...screen("stderr"), ...between }, output)
  return ticking(
    observed(sink, (events) => writeLog(events.map((event) => view.render(event, Date.now())).join(""))),
    view,
    (text) => Effect.sync(() => writeLog(text)),
  )
}
