import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type Failure, failureOf } from "./failure.ts"

/** Spans cost a step a few percent, so they are made only when something exports them. */
export class IsTracing extends Context.Reference<IsTracing>()("IsTracing", { defaultValue: () => false }) {}

type Operation = "invoke_agent" | "chat" | "execute_tool"

export const traced = <A, E extends Failure, R>(
  operation: Operation,
  subject: string,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.flatMap(IsTracing, (isTracing) => (isTracing ? inSpan(operation, subject, work) : work))

/**
 * A GenAI span around `work`. A failed span names the reason alone: Effect's own would export the error's
 * message, which can quote the prompt or the model.
 */
const inSpan = <A, E extends Failure, R>(
  operation: Operation,
  subject: string,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.acquireUseRelease(
    Effect.makeSpan(`${operation} ${subject}`, {
      kind: operation === "chat" ? "client" : "internal",
      attributes: { "gen_ai.operation.name": operation },
      captureStackTrace: false,
    }),
    (span) => Effect.withParentSpan(work, span),
    (span, exit) =>
      Effect.clockWith((clock) =>
        Effect.sync(() => {
          const now = clock.unsafeCurrentTimeNanos()
          if (Exit.isSuccess(exit)) return span.end(now, Exit.void)
          const reason = Cause.isInterruptedOnly(exit.cause) ? "interrupted" : failureOf(exit.cause).reason
          span.attribute("error.type", reason)
          span.end(now, Exit.fail(reason))
        }),
      ),
  )
