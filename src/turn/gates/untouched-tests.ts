import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { oneLine } from "../../domain/text.ts"
import type { Scene } from "../../workspace/changes/changes.ts"
import { type TestPrint, testPrints } from "../../workspace/test-prints.ts"
import type { Gate } from "./gate.ts"
import type { Verifier } from "./verify.ts"

export interface UntouchedTests {
  /** Goes around the checks before the work. What those write among the tests is no test. */
  readonly noting: <A, E, R>(checks: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  readonly gate: Gate
}

/** Without git the original tests can't be put back. So a check that failed before must pass with them untouched. */
export const untouchedTests = (verifier: Verifier, scene: Scene): UntouchedTests => {
  let prints: ReadonlyArray<TestPrint> | undefined
  const changed = (): Array<string> =>
    verifier.checks.every((check) => verifier.before(check) === 0)
      ? []
      : (prints ?? []).flatMap(({ path, isIntact }) => (isIntact() ? [] : scene.nameOf(path)))

  return {
    noting: (checks) =>
      Effect.suspend(() => {
        if (prints) return checks
        const found = testPrints(scene)
        return Effect.tap(checks, () => {
          prints = found.filter(({ isIntact }) => isIntact())
        })
      }),
    gate: {
      reason: "check_changed",
      notice: "If a check failed before your work, leave the existing test files as they are. Add tests in new files.",
      check: (answer) =>
        Effect.sync(() => {
          const names = oneLine(changed().join(", "), 1000)
          if (names === "") return Either.right(answer)
          return Either.left({
            error: `The run changed ${names}, and without git the check can't be run on the originals. Install git, or pass --allow-test-changes.`,
            feedback: `You changed ${names}. Put each back exactly as it was, make the code pass, and answer again.`,
          })
        }),
    },
  }
}
