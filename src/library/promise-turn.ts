import type * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import * as Stream from "effect/Stream"
import type { ResultEvent, StreamEvent } from "../domain/wire.ts"
import { ownRuntime } from "../host/runtime.ts"
import type { Turn } from "./api.ts"
import type { EmbeddedTurn } from "./embed.ts"

/**
 * Starts a turn, and keeps its events until they are read. A loop over them slows the turn to its own pace, unless
 * the result is asked for too: then the caller may be waiting for that, and not reading.
 */
export const startTurn = (turn: EmbeddedTurn, signal: AbortSignal | undefined): Turn => {
  const [arrived, caughtUp] = [Effect.unsafeMakeLatch(), Effect.unsafeMakeLatch(true)]
  const cancel = (): void => Effect.runSync(Effect.zipRight(turn.cancel, caughtUp.open))
  let unread: Array<StreamEvent> = []
  let [isRead, isAwaited, isOver] = [false, false, false]

  const keep = (events: Chunk.Chunk<StreamEvent>): Effect.Effect<void> => {
    for (const event of events) unread.push(event)
    if (unread.length > 0 && isRead && !isAwaited && !signal?.aborted) caughtUp.unsafeClose()
    arrived.unsafeOpen()
    return caughtUp.await
  }

  if (signal?.aborted) cancel()
  signal?.addEventListener("abort", cancel)
  const result = Runtime.runPromise(
    ownRuntime,
    Effect.zipRight(Stream.runForEachChunk(turn.events, keep), turn.result),
  ).finally(() => {
    signal?.removeEventListener("abort", cancel)
    isOver = true
    arrived.unsafeOpen()
  })
  const awaitResult = (): Promise<ResultEvent> => {
    isAwaited = true
    caughtUp.unsafeOpen()
    return result
  }

  async function* read(): AsyncGenerator<StreamEvent> {
    if (isRead) throw new TypeError("A turn's events can be read only once.")
    isRead = true
    try {
      while (unread.length > 0 || !isOver) {
        const events = unread
        unread = []
        arrived.unsafeClose()
        yield* events
        if (unread.length > 0 || isOver) continue
        caughtUp.unsafeOpen()
        await Effect.runPromise(arrived.await)
      }
    } finally {
      if (!isOver) cancel()
      await awaitResult()
    }
  }

  return {
    get result() {
      return awaitResult()
    },
    [Symbol.asyncIterator]: read,
  }
}
