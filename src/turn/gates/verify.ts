import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { SystemError } from "../../domain/errors.ts"
import { type Events, learn } from "../../domain/events.ts"
import { type Failure, Partial } from "../../domain/failure.ts"
import { oneLine } from "../../domain/text.ts"
import type { TurnServices } from "../../tools/tool.ts"
import type { Changes } from "../../workspace/changes/changes.ts"
import type { Check, CheckOutcome, Occasion } from "./check.ts"
import type { Gate } from "./gate.ts"

/** Runs the `--verify` commands, and keeps `result.checks`. */
export interface Verifier {
  readonly checks: ReadonlyArray<Check>
  readonly run: (
    check: Check,
    occasion: Occasion,
    within?: (run: Run) => Run,
  ) => Effect.Effect<CheckOutcome, Failure | SystemError, TurnServices>
  /** The status on the starting state, if it is known. */
  readonly before: (check: Check) => number | undefined
  /** Begins a turn. Gives what the model should know of the checks that failed before the work. */
  readonly brief: (isFirst: boolean) => Effect.Effect<string | undefined, Failure, TurnServices>
  readonly gates: ReadonlyArray<Gate>
}

type Run = Effect.Effect<CheckOutcome, Failure | SystemError, TurnServices>

const storageFailed = ({ message }: SystemError): Partial =>
  new Partial({ reason: "storage", message: `Can't keep the starting state: ${message}.` })

export const makeVerifier = (checks: ReadonlyArray<Check>, changes: Changes, runsFirst: boolean): Verifier => {
  const judged = new Map<Check, { readonly after: number; readonly attempts: number }>()
  const before = ({ command }: Check): number | undefined => changes.checkBefore(command)?.status

  const report: Effect.Effect<void, never, Events> = Effect.suspend(() =>
    learn({
      checks: checks.map((check) => ({
        command: check.command,
        before: before(check) ?? null,
        ...(judged.get(check) ?? { after: null, attempts: 0 }),
      })),
    }),
  )

  const run: Verifier["run"] = Effect.fnUntraced(function* (check, occasion, within = (plain: Run) => plain) {
    const outcome = yield* changes.checking(within(check.run(occasion)))
    const { status, excerpt } = outcome
    if (occasion === "before") yield* changes.noteCheckBefore({ command: check.command, status, excerpt })
    if (occasion === "after") judged.set(check, { after: status, attempts: (judged.get(check)?.attempts ?? 0) + 1 })
    yield* report
    return outcome
  })

  const plainly = (check: Check, occasion: Occasion): Effect.Effect<CheckOutcome, Failure, TurnServices> =>
    Effect.catchTag(run(check, occasion), "SystemError", storageFailed)

  const brief = Effect.fnUntraced(function* (isFirst: boolean) {
    judged.clear()
    yield* report
    const unknown = runsFirst ? checks.filter((check) => before(check) === undefined) : []
    // Once the work has begun, a run now would say nothing of how things were.
    const isUntouched = Effect.match(changes.work("start"), {
      onSuccess: ({ length }) => !length,
      onFailure: () => isFirst,
    })
    const due = unknown.length > 0 && (yield* isUntouched) ? unknown : []
    for (const check of due) yield* plainly(check, "before")
    const failures = (isFirst ? checks : due).flatMap(({ command }) => {
      const { status = 0, excerpt } = changes.checkBefore(command) ?? {}
      return status === 0 ? [] : `Before the work, this check failed: ${command}\n${excerpt}`
    })
    return failures.join("\n\n") || undefined
  })

  const gates = checks.map(
    (check): Gate => ({
      reason: "verify",
      notice: `When you finish, this check runs and must pass: ${check.command}`,
      check: (answer) =>
        Effect.map(plainly(check, "after"), ({ status, excerpt, summary }) =>
          status === 0
            ? Either.right(answer)
            : Either.left({
                error: `The check "${oneLine(check.command, 200)}" failed: ${summary}`,
                feedback: `The check failed: ${check.command}\n${excerpt}\nMend the cause, not the check, and answer again.`,
              }),
        ),
    }),
  )

  return { checks, run, before, brief, gates }
}
