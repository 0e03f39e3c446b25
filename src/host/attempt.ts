import * as Either from "effect/Either"

/** The result of an operation whose failure, whatever the cause, only means doing without. */
export const attempt = <A>(operation: () => A): A | undefined => Either.getOrUndefined(Either.try(operation))
