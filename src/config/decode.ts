import * as Either from "effect/Either"
import type * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { Config } from "./schema.ts"
import type { Tree } from "./tree.ts"

export interface Mismatch {
  readonly key: string
  readonly expected: string
}

// Effect's own formatters quote the value, which may be a secret.
const mismatchOf = (issue: ParseResult.ParseIssue, path: ReadonlyArray<PropertyKey>): Mismatch => {
  const at = (expected: string): Mismatch => ({ key: path.map(String).join("."), expected })
  if (issue._tag === "Pointer") return mismatchOf(issue.issue, path.concat(issue.path))
  if (issue._tag === "Transformation") return mismatchOf(issue.issue, path)
  if (issue._tag === "Missing" || issue._tag === "Unexpected") return at("given")
  const inner = issue._tag === "Composite" ? [issue.issues].flat().find(({ _tag }) => _tag === "Pointer") : undefined
  return inner
    ? mismatchOf(inner, path)
    : at(
        String(issue.ast)
          .replace(/^(ReadonlyArray<|\[).*/s, "a list")
          .replace(/^\{.*/s, "a map of keys"),
      )
}

const decode = Schema.decodeUnknownEither(Config)

export const decodeConfig = (tree: Tree): Either.Either<Config, Mismatch> =>
  Either.mapLeft(decode(tree), (error) => mismatchOf(error.issue, []))
