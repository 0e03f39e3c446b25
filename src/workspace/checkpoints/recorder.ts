import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Settings } from "../../config/settings.ts"
import type { Cancellation } from "../../domain/cancellation.ts"
import { withGrace } from "../../domain/cancellation.ts"
import type { SystemError } from "../../domain/errors.ts"
import { findGitRoot, realPath } from "../../host/files.ts"
import { Processes } from "../../host/processes.ts"
import { BACKGROUND, openSteps } from "./steps.ts"

export interface Checkpoints {
  /**
   * Snapshots before `call` and notes what it changed. If the snapshot fails, the call is not run. Calls may overlap.
   * `file` is the one file that the call can change, if that is known.
   */
  readonly around: <A, E, R>(
    label: string,
    file: string | undefined,
    call: Effect.Effect<A, E, R>,
  ) => Effect.Effect<A, E | SystemError, R | Processes | Cancellation>
  /** A turn lasts as long as the scope. */
  readonly turn: Effect.Effect<void, never, Processes | Cancellation | Scope.Scope>
  /** The latest turn's, as absolute paths; `undefined` if what some step changed could not be found out. */
  readonly changedFiles: () => Array<string> | undefined
}

/** After a signal, a slow snapshot is given up: the journal already has what an undo needs. */
const GRACE_MS = 1000

/**
 * What changes between steps is someone else's work, unless the run has a process in the background. Then the gaps are
 * steps too, and the end of one step is the start of the next.
 */
export const openCheckpoints = Effect.fnUntraced(function* (
  settings: Settings,
  id: string,
  owner: string,
  cwd: string,
): Effect.fn.Return<Checkpoints, SystemError, Processes | Cancellation | Scope.Scope> {
  const processes = yield* Processes
  const steps = yield* openSteps(settings, id, owner, findGitRoot(cwd) ?? cwd)
  // Held for the bookkeeping, never while a call runs: one call may be waiting for another.
  const inOrder = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const atBest = <R>(work: Effect.Effect<unknown, SystemError, R>): Effect.Effect<void, never, R | Cancellation> =>
    Effect.ignore(withGrace(inOrder(work), GRACE_MS))
  let running = 0
  let turn: number | undefined

  /** Ends the open step, if no call is running in it, and watches the gap that follows. */
  const settle = Effect.gen(function* () {
    if (running > 0) return
    // Asked first: a process may write and exit between the snapshot and the question.
    const hasBackground = yield* processes.hasBackground
    const latest = yield* steps.end
    if (!hasBackground) return
    const snapshot = latest ?? (yield* steps.snapshot)
    if (turn === undefined) steps.watch(snapshot)
    else yield* steps.begin(BACKGROUND, turn, { snapshot })
  })

  const enter = Effect.fnUntraced(function* (label: string, path: string | undefined) {
    const isJoining = running > 0
    const latest = isJoining ? undefined : yield* steps.end
    const needsSnapshot = path === undefined && !steps.holdsSnapshot()
    const hold = {
      snapshot: latest ?? (needsSnapshot ? yield* steps.snapshot : undefined),
      file: path === undefined ? undefined : yield* steps.holdFile(realPath(path)),
    }
    yield* isJoining ? steps.join(hold) : steps.begin(label, turn, hold)
  })

  const lastWords = Effect.gen(function* () {
    const snapshot = yield* steps.end
    if (!snapshot) return
    yield* steps.begin(BACKGROUND, undefined, { snapshot })
    yield* processes.terminateAll
    yield* steps.end
  })
  yield* Effect.addFinalizer(() => atBest(lastWords))

  return {
    around: (label, file, call) =>
      Effect.suspend(() => {
        let isCounted = false
        const count = Effect.sync(() => {
          running++
          isCounted = true
        })
        const leave = Effect.suspend(() => {
          if (isCounted) running--
          return atBest(settle)
        })
        return Effect.ensuring(Effect.zipRight(inOrder(Effect.zipRight(enter(label, file), count)), call), leave)
      }),
    turn: Effect.acquireRelease(
      atBest(
        Effect.gen(function* () {
          turn = Date.now()
          yield* Effect.ensuring(settle, steps.newTurn(turn))
        }),
      ),
      () => {
        turn = undefined
        return atBest(settle)
      },
    ),
    changedFiles: steps.changedFiles,
  }
})
