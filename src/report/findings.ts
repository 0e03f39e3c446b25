import * as Schema from "effect/Schema"
import { plural } from "../domain/text.ts"

/** The worst first. */
export const SEVERITIES = ["error", "warning", "note"] as const
export type Severity = (typeof SEVERITIES)[number]

const Finding = Schema.Struct({
  path: Schema.String,
  line: Schema.Number.pipe(
    Schema.filter((line) => Number.isInteger(line) && line >= 1, { jsonSchema: { type: "integer", minimum: 1 } }),
  ),
  severity: Schema.Literal(...SEVERITIES),
  title: Schema.String,
  body: Schema.String,
})
export type Finding = typeof Finding.Type

/** `result.structured` of `hermes review`. */
export const Review = Schema.Struct({ summary: Schema.String, findings: Schema.Array(Finding) })
export type Review = typeof Review.Type

export const isReview = Schema.is(Review)

export const rankOf = (severity: Severity): number => SEVERITIES.indexOf(severity)

export const worstFirst = (findings: ReadonlyArray<Finding>): Array<Finding> =>
  findings.toSorted((a, b) => rankOf(a.severity) - rankOf(b.severity))

export const placeOf = ({ path, line }: Finding): string => `${path}:${line}`

/** Such as "1 error, 2 notes". */
export const countOf = (findings: ReadonlyArray<Finding>): string =>
  SEVERITIES.flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity)
    return length > 0 ? plural(length, severity) : []
  }).join(", ") || "no findings"
