import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type Masker, makeMasker } from "../config/mask.ts"
import type { Events, RunEvent, RunIdentity } from "../domain/events.ts"
import { type Failure, messageOf, Partial } from "../domain/failure.ts"
import { Interrupts, withGrace } from "../domain/interrupts.ts"
import { Tally } from "../domain/tally.ts"
import { newSessionId } from "../sessions/layout.ts"
import type { SessionRecord } from "../sessions/record.ts"
import type { EventSink } from "../sinks/sink.ts"
import { diagnose } from "../sinks/stdio.ts"
import { traceOf } from "../sinks/verbose.ts"
import type { Answer } from "../turn/gates.ts"
import { openChannel } from "./channel.ts"
import type { RunRequest } from "./request.ts"
import { type Findings, type Result, resultOf } from "./result.ts"

/** What set-up has learned so far. A run can end at any point, and reports what is known by then. */
export interface Progress {
  identity: RunIdentity
  masker: Masker
  record: SessionRecord | undefined
  findings: Findings
}

export interface Report {
  readonly startedAt: number
  readonly progress: Progress
  readonly events: Events["Type"]
  /** Writes `init`, unless it is already out. */
  readonly announce: () => void
  /** Fails as soon as the run must stop: on a signal, or when the output or the record breaks. */
  readonly stopped: Effect.Effect<never, Failure>
  /** Stores and writes the one `result`. */
  readonly conclude: (exit: Exit.Exit<Answer, Failure>) => Effect.Effect<void, never, Interrupts>
  readonly result: Effect.Effect<Result>
}

const STALLED_READER_MS = 2700

export const storageFailure = (error: unknown): Partial =>
  new Partial({ reason: "storage", message: `Can't write the session record: ${messageOf(error)}.` })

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

/** Everything that a run tells the outside goes through here: masked, counted, stored, and then written. */
export const openReport = Effect.fnUntraced(function* (
  request: RunRequest,
  sink: EventSink,
): Effect.fn.Return<Report, never, Interrupts> {
  const interrupts = yield* Interrupts
  const startedAt = yield* Clock.currentTimeMillis
  const [broken, concluded] = [yield* Deferred.make<never, Failure>(), yield* Deferred.make<Result>()]
  const tally = new Tally()
  const progress: Progress = {
    identity: { sessionId: newSessionId(), model: "", provider: "", cwd: request.folder },
    masker: makeMasker([]),
    record: undefined,
    findings: { requeues: request.card !== undefined, replayed: request.replay && true },
  }
  let breakage: Failure | undefined
  let isAnnounced = false

  const breakWith = (failure: Failure): void => {
    breakage ??= failure
    Deferred.unsafeDone(broken, Exit.fail(failure))
  }
  const channel = yield* openChannel(sink, breakWith)

  const store = (event: RunEvent): void => {
    try {
      progress.record?.append(event)
    } catch (error) {
      progress.record = undefined
      breakWith(storageFailure(error))
    }
  }

  const emit = (given: RunEvent): void => {
    const event = masked(given, progress.masker)
    const diagnostic = event._tag === "Warned" ? `warning: ${event.message}` : request.verbose && traceOf(event)
    if (diagnostic) diagnose(diagnostic)
    tally.add(event)
    store(event)
    channel.offer(event)
  }

  const announce = (): void => {
    if (!isAnnounced) emit({ _tag: "Started", ...progress.identity })
    isAnnounced = true
  }

  const conclude = Effect.fnUntraced(function* (
    exit: Exit.Exit<Answer, Failure>,
  ): Effect.fn.Return<void, never, Interrupts> {
    announce()
    // A signal that comes while a slow reader catches up still counts.
    if (!interrupts.received()) yield* withGrace(channel.flushed, 0)
    const durationMs = (yield* Clock.currentTimeMillis) - startedAt
    const compose = (): Result => {
      const { identity, findings, masker } = progress
      return masker.deep(
        resultOf({
          sessionId: identity.sessionId,
          exit,
          overruling: interrupts.received() ?? breakage,
          tally,
          findings,
          durationMs,
        }),
      )
    }
    store({ _tag: "Ended", result: compose() })
    yield* Effect.ignore(Effect.try(() => progress.record?.close()))
    const [written, breakageBefore] = [compose(), breakage]
    channel.offer({ _tag: "Ended", result: written })
    const isOut = yield* withGrace(Effect.as(channel.close, true), STALLED_READER_MS)
    // The status must agree with the result if that was read, and tell the truth if it was not.
    yield* Deferred.succeed(concluded, isOut && breakage === breakageBefore ? written : compose())
  })

  return {
    startedAt,
    progress,
    events: {
      emit,
      tally,
      delivered: Effect.flatMap(channel.flushed, () => (breakage ? Effect.fail(breakage) : Effect.void)),
    },
    announce,
    stopped: Effect.raceFirst(interrupts.awaited, Deferred.await(broken)),
    conclude,
    result: Deferred.await(concluded),
  }
})
