import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import type { Masker } from "../config/mask.ts"
import { makeMasker } from "../config/mask.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import { withGrace } from "../domain/cancellation.ts"
import type { Events, RunEvent } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { messageOf } from "../domain/failure.ts"
import { Tally } from "../domain/tally.ts"
import { firstCodePoints } from "../domain/text.ts"
import type { Result } from "../domain/wire.ts"
import type { Answer } from "../turn/gates/gate.ts"
import type { Channel } from "./channel.ts"
import { newSessionId } from "./record/layout.ts"
import type { SessionRecord } from "./record/write.ts"
import { resultOf } from "./result.ts"
import { storageFailure } from "./stored-session.ts"

/** Everything that a turn tells the outside goes through here: masked, counted, stored, and then sent. */
export interface Publisher {
  readonly events: Events["Type"]
  readonly maskWith: (masker: Masker) => void
  readonly storeIn: (record: SessionRecord) => void
  /** Sends `init` with what is known by now, unless it is already out. */
  readonly announce: () => void
  /** Stores and sends the one `result`. */
  readonly conclude: (exit: Exit.Exit<Answer, Failure>) => Effect.Effect<Result, never, Cancellation>
}

export const Publisher = Context.GenericTag<Publisher>("Publisher")

const QUERY_CHARS = 2000

/** Signed reasoning can't be masked without breaking it, so reasoning that holds a secret is not passed on. */
const masked = (event: RunEvent, masker: Masker): RunEvent => {
  if (event._tag === "Text" || event._tag === "Spent") return event
  if (event._tag !== "Replied" || !event.message.reasoning) return masker.deep(event)
  const { reasoning, ...message } = event.message
  const json = JSON.stringify(reasoning)
  return {
    ...event,
    message: { ...masker.deep(message), reasoning: masker.text(json) === json ? reasoning : undefined },
  }
}

export const makePublisher = (channel: Channel, cancellation: Cancellation, startedAt: number): Publisher => {
  const tally = new Tally()
  let masker = makeMasker([])
  let record: SessionRecord | undefined
  let isAnnounced = false

  const store = (event: RunEvent): void => {
    try {
      record?.append(event)
      if (event._tag === "Ended") record?.close()
    } catch (error) {
      record = undefined
      cancellation.cancel(storageFailure(messageOf(error)))
    }
  }

  const emit = (given: RunEvent): void => {
    const event = masked(given, masker)
    tally.add(event)
    store(event)
    if (event._tag !== "Learned") channel.offer(event)
  }

  const announce = (): void => {
    if (isAnnounced) return
    isAnnounced = true
    const { sessionId = newSessionId(), model = "", provider = "", cwd = "", query } = tally.facts
    emit({ _tag: "Learned", facts: { sessionId } })
    emit({ _tag: "Started", sessionId, model, provider, cwd, query: query && firstCodePoints(query, QUERY_CHARS) })
  }

  const conclude = Effect.fnUntraced(function* (
    exit: Exit.Exit<Answer, Failure>,
  ): Effect.fn.Return<Result, never, Cancellation> {
    announce()
    // A signal that comes while a slow reader catches up still counts.
    if (!cancellation.reason()) yield* withGrace(channel.flushed, 0)
    const durationMs = (yield* Clock.currentTimeMillis) - startedAt
    const compose = (): Result => masker.deep(resultOf({ exit, cancelled: cancellation.reason(), durationMs }, tally))
    const [stored, reason] = [compose(), cancellation.reason()]
    store({ _tag: "Ended", result: stored })
    const result = cancellation.reason() === reason ? stored : compose()
    channel.offer({ _tag: "Ended", result })
    channel.end()
    return result
  })

  const delivered = Effect.flatMap(
    channel.flushed,
    (): Effect.Effect<void, Failure> => cancellation.reason() ?? Effect.void,
  )
  return {
    events: { emit, delivered, tally, startedAt },
    maskWith: (given) => {
      masker = given
    },
    storeIn: (given) => {
      record = given
    },
    announce,
    conclude,
  }
}
