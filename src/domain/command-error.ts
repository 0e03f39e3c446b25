import * as Data from "effect/Data"

/** The command line is wrong: exit 2, with nothing on stdout. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly message: string }> {}

/** A well-formed request that could not be carried out: exit 1. */
export class Refused extends Data.TaggedError("Refused")<{ readonly message: string }> {}
