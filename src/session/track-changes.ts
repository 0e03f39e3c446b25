import * as fs from "node:fs"
import { join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Masker } from "../config/mask.ts"
import { Settings } from "../config/settings.ts"
import { withGrace } from "../domain/cancellation.ts"
import { systemError, trying } from "../domain/errors.ts"
import { type Events, learn, warn } from "../domain/events.ts"
import { services } from "../domain/services.ts"
import { realPath } from "../host/files.ts"
import { storePath } from "../host/home.ts"
import type { Processes } from "../host/processes.ts"
import { GRACE_MS, makeChanges, type Since } from "../workspace/changes/changes.ts"
import { patchOf } from "../workspace/changes/record.ts"
import type { GitEffect } from "../workspace/git.ts"
import { gitIn, withoutGitLocation } from "../workspace/git.ts"
import { checkScriptsIn, isTestFile } from "../workspace/test-files.ts"
import type { Tracking, Workspace } from "../workspace/workspace.ts"
import { SessionOptions } from "./options.ts"
import { StoredSession } from "./stored-session.ts"

type Place = Pick<Workspace, "cwd" | "env" | "worktree">

const DIFF_BYTES = 64 * 1024
const CUT_MARK = "[… cut: the patch is over 64 KiB …]\n"

/** At most 64 KiB, the mark included, and cut between lines unless one line is most of it. */
const cut = (patch: string): string => {
  if (Buffer.byteLength(patch) <= DIFF_BYTES) return patch
  const bytes = Buffer.from(patch.slice(0, DIFF_BYTES)).subarray(0, DIFF_BYTES - Buffer.byteLength(CUT_MARK) - 1)
  const head = new TextDecoder().decode(bytes, { stream: true })
  const lastBreak = head.lastIndexOf("\n")
  return `${lastBreak > head.length / 2 ? head.slice(0, lastBreak) : head}\n${CUT_MARK}`
}

/** Follows what the session changes in its repository, or else in its folder. */
const openChanges = Effect.fnUntraced(function* ({ cwd, env, worktree }: Place, repository: string | undefined) {
  const [{ card, record }, { config, home, host }, { recordFolder }] = yield* services(
    SessionOptions,
    Settings,
    StoredSession,
  )
  const root = repository ?? cwd
  const protections = yield* Effect.forEach(config.agent?.protect ?? [], (glob) =>
    Effect.promise(async () => [glob, (await import("../workspace/protect.ts")).protectedBy(glob, root, cwd)] as const),
  )
  const scripts = new Set(checkScriptsIn(config.agent?.verify ?? []).map((path) => relative(root, resolve(cwd, path))))
  const scratch = join(recordFolder, "shadows")
  yield* Effect.addFinalizer(() =>
    Effect.ignore(trying(systemError, () => fs.rmSync(scratch, { recursive: true, force: true }))),
  )
  return makeChanges({
    root,
    isRepository: repository !== undefined,
    nameOf: (path) => relative(worktree ? root : cwd, join(root, path)) + (path.endsWith("/") ? "/" : ""),
    isTest: (path) => isTestFile(path) || scripts.has(path),
    protections: new Map(protections),
    env,
    scratch,
    ours: [storePath(home), ...(record === undefined ? [] : [record])].map((path) => realPath(path)),
    startFolder:
      card === undefined
        ? join(recordFolder, "start")
        : storePath(home, "starts", (yield* Effect.promise(() => import("../domain/digest.ts"))).digestOf(card)),
    base: card === undefined ? undefined : host.env.HERMES_KANBAN_START || undefined,
  })
})

/** A gate must not be blind because git can't open the repository, or ignores the whole working folder. */
const showsWork = Effect.fnUntraced(function* ({ cwd, env }: Place, repository: string) {
  const git = gitIn(cwd, { ...withoutGitLocation(env), GIT_DIR: join(repository, ".git"), GIT_WORK_TREE: repository })
  if (!(yield* Effect.isSuccess(git(["rev-parse", "--git-dir"])))) return false
  return cwd === repository || !(yield* Effect.isSuccess(git(["check-ignore", "--no-index", "-q", cwd])))
})

export const trackChanges = Effect.fnUntraced(function* (
  place: Place,
  repository: string | undefined,
  isGated: boolean,
): Effect.fn.Return<
  Tracking,
  never,
  SessionOptions | Settings | StoredSession | Masker | Processes | Events | Scope.Scope
> {
  const [{ card }, { config }, masker] = yield* services(SessionOptions, Settings, Masker)
  const isBlind = isGated && repository !== undefined && !(yield* showsWork(place, repository))
  const changes = yield* openChanges(place, isBlind ? undefined : repository)
  const { isRepository, nameOf } = changes
  // Every attempt at a card answers for all of the card's work.
  const since: Since = card === undefined ? "turn" : "start"
  const endTurn = Effect.sync(changes.endTurn)

  const reportFiles = Effect.gen(function* () {
    yield* learn({ changed_files: undefined, diff: undefined })
    const work = yield* changes.work(since)
    yield* learn({ changed_files: work.map(({ path }) => nameOf(path)) })
    // Masks may be shorter than what they hide, so more is read than is kept.
    yield* learn({ diff: cut(masker.text(yield* patchOf(work, 16 * DIFF_BYTES))) })
  })

  const reportTests = Effect.gen(function* () {
    const { changedTests } = yield* Effect.promise(() => import("../workspace/originals.ts"))
    const tests = yield* changedTests(yield* changes.work("start"), changes)
    if (tests.length > 0) yield* learn({ changed_tests: tests.map(({ change }) => nameOf(change.path)) })
  })

  const report = Effect.all([
    isRepository ? reportFiles : Effect.void,
    config.agent?.verify?.length ? reportTests : Effect.void,
  ]).pipe(Effect.catchAll(({ message }) => warn(`Can't tell what the run changed: ${message}.`)))

  const diff = (from: Since): GitEffect<string | undefined> =>
    Effect.suspend(() => {
      if (!isRepository) return Effect.succeed(undefined)
      if (from === "turn" && !changes.isRecorded()) return Effect.succeed("")
      const patch = Effect.flatMap(changes.work(from), (work) => patchOf(work, Infinity))
      // A look between turns must not begin one, or what the user does before the next would count as its work.
      return changes.isRecorded() ? patch : Effect.ensuring(patch, endTurn)
    })

  if (isRepository) yield* learn({ changed_files: [], diff: "" })
  return {
    changes,
    beforeWrite: Effect.ignore(changes.record),
    reportChanges: Effect.ensuring(
      Effect.asVoid(Effect.when(withGrace(report, GRACE_MS), changes.isRecorded)),
      endTurn,
    ),
    diff: diff(since),
    sessionDiff: diff("start"),
  }
})
