import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Capture } from "../../backend/capture.ts"
import { openBackend } from "../../backend/open-backend.ts"
import { maskerOf } from "../../config/secrets.ts"
import { Settings } from "../../config/settings.ts"
import type { Cancellation } from "../../domain/cancellation.ts"
import { type SystemError, systemError } from "../../domain/errors.ts"
import type { InitFailed } from "../../domain/failure.ts"
import { lastCodePoints, oneLine } from "../../domain/text.ts"
import type { Host } from "../../host/host.ts"
import { makeProcesses, Processes } from "../../host/processes.ts"
import { outsideTurn } from "../../session/listen.ts"
import { scriptOf } from "../../turn/gates/check.ts"
import type { Card } from "../card.ts"
import { type CardSettings, checksOf } from "../card-settings.ts"
import { commitOf, contains, listed } from "./card-git.ts"
import type { RepositoryPlace } from "./card-tree.ts"
import { merge } from "./merge.ts"
import { baseOf, commitOldWork } from "./old-cards.ts"
import { openTrialTree, type TrialTree } from "./trial-tree.ts"

/** What came of trying to land a card: the commit of the base that holds its work, or why it must go back. */
export type Landing =
  | { readonly _tag: "Landed"; readonly base: string; readonly commit: string }
  | { readonly _tag: "Rejected"; readonly reason: string }

const CHECK_MINUTES = 30
const OUTPUT_CHARS = 4000
/** How often the base may move under a check before we give up. */
const TRIES = 5

/** Runs the checks as the card's worker would have, and gives the first failure. All that they start ends with them. */
const runChecks = Effect.fnUntraced(
  function* (commands: ReadonlyArray<string>, { cwd, folder, checkEnv }: TrialTree, { settings, mask }: CardSettings) {
    const { tempFolder } = yield* Processes
    const request = { cwd, folder, env: checkEnv, readable: [], protectedPaths: [], runsCommands: true }
    const backend = yield* outsideTurn(Effect.provideService(openBackend(request), Settings, settings), () => {})
    for (const [at, command] of commands.entries()) {
      const capture = new Capture(maskerOf(settings), () => join(tempFolder(), `check-${at}`))
      const shell = yield* backend.startCommand(
        { command: "bash", args: ["-c", scriptOf(command)], cwd },
        capture.asTerminal(),
      )
      const status = yield* Effect.timeoutTo(shell.exited, {
        duration: `${CHECK_MINUTES} minutes`,
        onSuccess: ({ code, signal }) => (code === 0 ? undefined : (signal ?? `exit ${code}`)),
        onTimeout: () => `stopped after ${CHECK_MINUTES} minutes`,
      })
      shell.drain()
      const { output } = capture.close()
      if (status)
        return mask(`the check "${command}" fails (${status}).\n${lastCodePoints(output, OUTPUT_CHARS)}`.trim())
    }
    return undefined
  },
  Effect.provideServiceEffect(Processes, makeProcesses),
  Effect.scoped,
)

/** Merges a card's branch onto its base, checks the result, and only then moves the base to it. */
export const land = Effect.fnUntraced(function* (
  done: Card & { readonly branch: string },
  place: RepositoryPlace,
  card: CardSettings,
): Effect.fn.Return<Landing, SystemError | InitFailed, Processes | Host | Cancellation> {
  const { id, title, branch } = done
  const base = yield* baseOf(done, place, card)
  const checks = checksOf(done, card)
  if (place.kind === "worktree" && done.start === null) yield* commitOldWork(card, id, title)

  const tryOnce = Effect.fnUntraced(function* (): Effect.fn.Return<
    Landing | undefined,
    SystemError | InitFailed,
    Processes | Host | Cancellation | Scope.Scope
  > {
    const tree = yield* openTrialTree(place, { id, card, base, branch, checks })
    if (yield* contains(tree.git, "HEAD", tree.work))
      return { _tag: "Landed", base, commit: yield* commitOf(tree.git, "HEAD") }
    const conflicts = yield* merge(tree, { commit: tree.work, name: `the card ${id}: ${oneLine(title, 200)}` })
    if (conflicts.length > 0) return { _tag: "Rejected", reason: `it conflicts with ${base} in ${listed(conflicts)}.` }
    const commit = yield* commitOf(tree.git, "HEAD")
    const failure = checks.length === 0 ? undefined : yield* runChecks(checks, tree, card)
    if (failure) return { _tag: "Rejected", reason: `merged with ${base}, ${failure}` }
    return (yield* tree.moveBase(commit)) ? { _tag: "Landed", base, commit } : undefined
  }, Effect.scoped)

  for (let tries = 0; tries < TRIES; tries++) {
    const landing = yield* tryOnce()
    if (landing) return landing
  }
  return yield* systemError(`${base} moved during each of ${TRIES} checks`)
})
