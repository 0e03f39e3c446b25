import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { SystemError } from "../../domain/errors.ts"
import type { Failure } from "../../domain/failure.ts"
import { oneLine, plural } from "../../domain/text.ts"
import type { TurnServices } from "../../tools/tool.ts"
import type { Changes } from "../../workspace/changes/changes.ts"
import type { Change } from "../../workspace/changes/record.ts"
import { changedTests, type Original, type SwapPlace, withOriginals } from "../../workspace/originals.ts"
import type { Check, CheckOutcome } from "./check.ts"
import type { Gate, Objection } from "./gate.ts"
import type { Verifier } from "./verify.ts"

export interface Guard {
  readonly verifier: Verifier
  readonly changes: Changes
  readonly place: SwapPlace
  readonly allowsTestChanges: boolean
}

const NAMES_SHOWN = 10

const objectionTo = (
  changes: Changes,
  check: Check,
  originals: ReadonlyArray<Original>,
  outcome: CheckOutcome,
): Objection => {
  const paths = originals.map(({ change }) => change.path)
  const rest = paths.length > NAMES_SHOWN ? ` and ${plural(paths.length - NAMES_SHOWN, "more file")}` : ""
  const names =
    paths
      .slice(0, NAMES_SHOWN)
      .map((path) => oneLine(changes.nameOf(path), 200))
      .join(", ") + rest
  const waysOut = [
    ...(paths.some((path) => !changes.isProtected(path)) ? ["pass --allow-test-changes"] : []),
    ...(paths.some(changes.isProtected) ? ["narrow --protect"] : []),
  ]
  return {
    error:
      `The check "${oneLine(check.command, 200)}" passes only because the run changed ${names}. ` +
      `If that is meant, ${waysOut.join(" and ")}. With the originals it fails: ${outcome.summary}`,
    feedback:
      `The check passes only with your changes to ${names}. With the originals it fails: ${check.command}\n` +
      `${outcome.excerpt}\nYour versions are back in place. Make the code pass the original tests, and answer again. ` +
      "If those are wrong, say why and give up.",
  }
}

const noticeOf = ({ protections }: Changes, allowsTestChanges: boolean): string =>
  [
    ...(allowsTestChanges
      ? []
      : ["A check that failed before your work must pass with the existing tests as they were."]),
    ...(protections.size > 0
      ? [`The checks must pass with these as they were: ${[...protections.keys()].join(" ")}`]
      : []),
  ].join(" ")

/** A check that failed before must pass with the original tests, and any check with the original protected files. */
export const originalTestsGate = ({ verifier, changes, place, allowsTestChanges }: Guard): Gate => {
  const examine = Effect.fnUntraced(function* (
    check: Check,
    work: ReadonlyArray<Change>,
    changed: ReadonlyArray<Original>,
  ): Effect.fn.Return<Objection | undefined, Failure | SystemError, TurnServices> {
    const before = verifier.before(check)
    const protectedOnes = changed.filter(({ change }) => changes.isProtected(change.path))
    const originals = allowsTestChanges || before === 0 ? protectedOnes : changed
    if (originals.length === 0) return undefined
    const outcome = yield* verifier.run(check, "original", (run) => withOriginals(place, originals, run))
    if (outcome.status === 0) return undefined
    if (before === undefined && originals.length > protectedOnes.length) {
      // The verdict hangs on how the check went before the work, so it is run now with all of the work set aside.
      const everything = work.filter(({ hasPatch }) => hasPatch).map((change) => ({ change }))
      const { status } = yield* verifier.run(check, "before", (run) => withOriginals(place, everything, run))
      if (status === 0) return yield* examine(check, work, changed)
    }
    return objectionTo(changes, check, originals, outcome)
  })

  const firstObjection = Effect.gen(function* () {
    const work = yield* changes.work("start")
    const changed = yield* changedTests(work, changes)
    for (const check of verifier.checks) {
      const objection = yield* examine(check, work, changed)
      if (objection) return objection
    }
    return undefined
  })

  return {
    reason: "check_changed",
    notice: noticeOf(changes, allowsTestChanges),
    check: (answer) =>
      firstObjection.pipe(
        Effect.catchTag("SystemError", ({ message }) =>
          Effect.succeed({ error: `Can't run the check on the original tests: ${message}.` }),
        ),
        Effect.map((objection) => (objection ? Either.left(objection) : Either.right(answer))),
      ),
  }
}
