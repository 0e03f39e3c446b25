import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { messageOf } from "./failure.ts"

// The errors that are no ending of a turn. Those are in `failure.ts`.

/** The command line is wrong: exit 2, with nothing on stdout. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly message: string }> {}

/** A well-formed request that could not be carried out: exit 1. */
export class Refused extends Data.TaggedError("Refused")<{ readonly message: string }> {}

/** A file operation or another program failed. Whoever asked for it says what that means. */
export class SystemError extends Data.TaggedError("SystemError")<{ readonly message: string }> {}

export const usageError = (message: string): UsageError => new UsageError({ message })
export const refusal = (message: string): Refused => new Refused({ message })
export const systemError = (message: string): SystemError => new SystemError({ message })

/** The one way to lift a call that throws. */
export const trying = <A, E>(toError: (message: string) => E, operation: () => A): Effect.Effect<A, E> =>
  Effect.try({ try: operation, catch: (thrown) => toError(messageOf(thrown)) })
