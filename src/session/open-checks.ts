import { join } from "node:path"
import * as Effect from "effect/Effect"
import { Settings } from "../config/settings.ts"
import { warn } from "../domain/events.ts"
import { badConfig } from "../domain/failure.ts"
import { makeCheck } from "../turn/gates/check.ts"
import { originalTestsGate } from "../turn/gates/original-tests.ts"
import { requireChangeGate } from "../turn/gates/require-change.ts"
import { untouchedTests } from "../turn/gates/untouched-tests.ts"
import { makeVerifier } from "../turn/gates/verify.ts"
import type { Changes, Since } from "../workspace/changes/changes.ts"
import { pathsIn } from "../workspace/changes/record.ts"
import { gitIn } from "../workspace/git.ts"
import { Workspace } from "../workspace/workspace.ts"
import { SessionOptions } from "./options.ts"
import { StoredSession } from "./stored-session.ts"
import { type Briefing, type Feature, toolContext } from "./toolkit.ts"

const recordStart = Effect.fnUntraced(
  function* ({ record, protections }: Changes) {
    const taken = yield* record
    const paths = protections.size > 0 ? yield* pathsIn(taken) : []
    for (const [glob, matches] of protections)
      if (!paths.some(matches)) yield* warn(`--protect ${glob} matches no file, or only files that git ignores.`)
  },
  Effect.mapError(({ message }) => badConfig(`Can't record the starting state, which the gates need: ${message}.`)),
)

/** The gates that judge the work, and what they do before it. */
export const openChecks = (changes: Changes): Feature =>
  Effect.gen(function* () {
    const [{ card }, { config, home }, { owner, history, recordFolder, newOutputFile }, { cwd, env }, context] =
      yield* Effect.all([SessionOptions, Settings, StoredSession, Workspace, toolContext])
    const { verify = [], verify_first = true, protect = [], allow_test_changes, require_change } = config.agent ?? {}
    if (require_change && !context.canWrite)
      return yield* badConfig("--require-change can't be met in a read-only sandbox.")
    const hasGit = yield* Effect.isSuccess(gitIn(cwd, env)(["--version"]))
    if (!hasGit && (require_change || protect.length > 0))
      return yield* badConfig("--protect and --require-change need git, which is not on PATH.")
    const isGuarded = verify.length > 0 && (!allow_test_changes || protect.length > 0)

    const checks = [...new Set(verify)].map((command) => makeCheck(command, context, newOutputFile))
    const verifier = makeVerifier(checks, changes, verify_first)
    const place = { home, owner, root: changes.root, keepIn: join(recordFolder, "edited") }
    const untouched = isGuarded && !hasGit ? untouchedTests(verifier, changes) : undefined
    let since: Since = "turn"

    const begin: Briefing = Effect.fnUntraced(function* () {
      const last = history.messages.at(-1)
      // A turn that goes on with unfinished work need add nothing to it.
      const wasFinished = last === undefined || (last.role === "assistant" && last.calls.length === 0)
      since = card === undefined && wasFinished ? "turn" : "start"
      if (hasGit && (isGuarded || require_change)) yield* recordStart(changes)
      if (checks.length === 0) return undefined
      const brief = verifier.brief(last === undefined)
      return yield* untouched ? untouched.noting(brief) : brief
    })

    return {
      briefings: [begin],
      gates: [
        ...verifier.gates,
        ...(isGuarded
          ? [
              untouched?.gate ??
                originalTestsGate({ verifier, changes, place, allowsTestChanges: allow_test_changes === true }),
            ]
          : []),
        ...(require_change ? [requireChangeGate(changes, () => since)] : []),
      ],
    }
  })
