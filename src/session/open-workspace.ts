import * as Effect from "effect/Effect"
import { childEnvironment } from "../config/secrets.ts"
import { Settings } from "../config/settings.ts"
import { trying } from "../domain/errors.ts"
import { learn, warn } from "../domain/events.ts"
import { services } from "../domain/services.ts"
import { findGitRoot, listFolder } from "../host/files.ts"
import { type Home, storePath } from "../host/home.ts"
import { Processes } from "../host/processes.ts"
import type { Tracking } from "../workspace/workspace.ts"
import { StoredSession } from "./stored-session.ts"

const UNTRACKED: Tracking = {
  changes: undefined,
  beforeWrite: Effect.void,
  reportChanges: Effect.void,
  diff: Effect.succeed(undefined),
  sessionDiff: Effect.succeed(undefined),
}

/** A run that was killed during the check on the original tests has left them in place. */
const finishSwaps = Effect.fnUntraced(
  function* (home: Home, place: string) {
    if ((yield* trying(String, () => listFolder(storePath(home, "swaps")))).length === 0) return
    const { returnOwnVersions } = yield* Effect.promise(() => import("../workspace/swap.ts"))
    yield* Effect.forEach(yield* trying(String, () => returnOwnVersions(home, place)), warn)
  },
  (work, home) =>
    Effect.catchAll(work, (why) =>
      warn(`Can't bring back what killed runs set aside in ${storePath(home, "swaps")}: ${why}.`),
    ),
)

export const openWorkspace = Effect.gen(function* () {
  const [settings, { folder, usesWorktree }, processes] = yield* services(Settings, StoredSession, Processes)
  const env = childEnvironment(settings)
  const place = usesWorktree
    ? yield* (yield* Effect.promise(() => import("./open-worktree.ts"))).enterWorktree(env)
    : { cwd: folder, env, worktree: undefined }
  yield* learn({ cwd: place.cwd })
  yield* finishSwaps(settings.home, place.cwd)
  const repository = findGitRoot(place.cwd)
  const { verify = [], require_change = false } = settings.config.agent ?? {}
  const isGated = verify.length > 0 || require_change
  const tracking =
    repository !== undefined || isGated
      ? yield* (yield* Effect.promise(() => import("./track-changes.ts"))).trackChanges(place, repository, isGated)
      : UNTRACKED
  // Finalizers run last to first: the processes end, then the changes are reported, then the worktree is inspected.
  yield* Effect.addFinalizer(() => tracking.reportChanges)
  yield* Effect.addFinalizer(() => processes.terminateAll)
  return { ...place, ...tracking }
})
