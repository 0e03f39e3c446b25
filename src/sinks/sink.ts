import * as Chunk from "effect/Chunk"
import * as Sink from "effect/Sink"
import type { RunEvent } from "../domain/events.ts"
import type { Partial } from "../domain/failure.ts"
import { writeOut } from "./stdio.ts"

/** Where a run's Stream of events ends. It fails when stdout does. */
export type EventSink = Sink.Sink<void, RunEvent, never, Partial>

/** A sink that makes one write for each chunk of events. */
export const renderingSink = (render: (event: RunEvent) => string): EventSink =>
  Sink.forEachChunk((events: Chunk.Chunk<RunEvent>) => writeOut(Chunk.toReadonlyArray(events).map(render).join("")))

/** Shows each chunk of events to `observe` before the sink gets it. */
export const observed = (sink: EventSink, observe: (events: ReadonlyArray<RunEvent>) => void): EventSink =>
  Sink.mapInputChunks(sink, (events: Chunk.Chunk<RunEvent>) => {
    observe(Chunk.toReadonlyArray(events))
    return events
  })
