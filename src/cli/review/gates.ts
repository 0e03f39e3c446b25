import { relative } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as JSONSchema from "effect/JSONSchema"
import * as Schema from "effect/Schema"
import type { Backend } from "../../backend/backend.ts"
import { learn } from "../../domain/events.ts"
import { oneLine, plural } from "../../domain/text.ts"
import type { Processes } from "../../host/processes.ts"
import type { Finding, Severity } from "../../report/findings.ts"
import { countOf, placeOf, Review, rankOf } from "../../report/findings.ts"
import type { Answer, Gate } from "../../turn/gates/gate.ts"
import { schemaGate } from "../../turn/gates/schema.ts"
import type { ChangedFile } from "./change.ts"

const NEWLINE = 0x0a
const PLACES_SHOWN = 10

export const answerOf = (review: Review): Answer => ({ text: JSON.stringify(review), structured: review })

/** For an answer that has passed the gate of `reviewSchemaGate`. */
export const reviewIn = ({ structured }: Answer): Review => Schema.decodeUnknownSync(Review)(structured)

export const reviewSchemaGate = (): Gate => schemaGate(JSON.stringify(JSONSchema.make(Review)), "The review's schema")

/** 0 for what is no regular file. */
const countLines = ({ files, resolve }: Backend, path: string): Effect.Effect<number, never, Processes> =>
  Effect.suspend(() => {
    let [ends, isMidLine] = [0, false]
    const count = (chunk: Buffer): boolean => {
      for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, at + 1)) ends++
      isMidLine = chunk.at(-1) !== NEWLINE
      return true
    }
    return Effect.map(Effect.ignore(files.scan(resolve(path), count)), () => ends + Number(isMidLine))
  })

/** Sends back a finding at a place that doesn't exist, and spells every path as the repository does. */
export const placeGate = (backend: Backend, changed: ReadonlyArray<ChangedFile>): Gate => {
  const removedLines = new Map(changed.map(({ path, removed }) => [path, removed]))
  const problemWith = Effect.fnUntraced(function* (finding: Finding) {
    const { path, line } = finding
    const removed = removedLines.get(path)
    const present = /^(\.\.|\.git)(\/|$)/.test(path) ? 0 : yield* countLines(backend, path)
    // A file that the change deletes or empties, or a submodule, can still be at fault.
    const lines = present || (removed === undefined ? 0 : Math.max(1, removed))
    if (line <= lines) return []
    return [
      `${oneLine(placeOf(finding), 300)} (${lines > 0 ? `it has ${plural(lines, "line")}` : "no such file in the repository"})`,
    ]
  })
  return {
    reason: "schema",
    check: Effect.fnUntraced(function* (answer) {
      const { summary, findings: given } = reviewIn(answer)
      const findings = given.map((finding) => ({
        ...finding,
        path: relative(backend.cwd, backend.resolve(finding.path)),
      }))
      const problems = (yield* Effect.forEach(findings, problemWith)).flat().slice(0, PLACES_SHOWN).join("; ")
      if (problems === "") return Either.right(answerOf({ summary, findings }))
      return Either.left({
        error: `The review names places that don't exist: ${problems}.`,
        feedback: `These places don't exist: ${problems}. Correct them, and answer again with all your findings.`,
      })
    }),
  }
}

/** Adds the findings of the diff's other parts, and applies `--fail-on`. A red result keeps the review. */
export const findingsGate = (others: () => ReadonlyArray<Finding>, failOn: Severity | undefined): Gate => ({
  reason: "findings",
  check: Effect.fnUntraced(function* (answer) {
    const { summary, findings: own } = reviewIn(answer)
    const findings = [...new Map([...others(), ...own].map((each) => [JSON.stringify(each), each])).values()]
    yield* learn({ structured: { summary, findings } })
    const failing = findings.filter(({ severity }) => failOn !== undefined && rankOf(severity) <= rankOf(failOn))
    return failing.length === 0
      ? Either.right(answerOf({ summary, findings }))
      : Either.left({ error: `The review found ${countOf(failing)}, and --fail-on is ${failOn}.` })
  }),
})
