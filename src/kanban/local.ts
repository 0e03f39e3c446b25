import * as fs from "node:fs"
import { hostname } from "node:os"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Settings } from "../config/settings.ts"
import { type SystemError, systemError, trying } from "../domain/errors.ts"
import { toJson } from "../domain/json.ts"
import { makePrivateFolder } from "../host/files.ts"
import type { Env } from "../host/host.ts"
import { Processes } from "../host/processes.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Attempt, AttemptControl, Executor } from "./attempt.ts"
import type { AttemptReport } from "./card.ts"
import { WITHDRAWN } from "./card.ts"
import { type CardSettings, loadCardSettings, profileFor } from "./card-settings.ts"
import { checkFitness, type Needs } from "./fitness.ts"
import { oneAtATime } from "./one-at-a-time.ts"
import { scratchFolder } from "./paths.ts"
import { placeOf, repositoryOf, withoutCredentials } from "./place.ts"
import { runWorker, type WorkerExit, type WorkerLaunch } from "./worker.ts"

export interface LocalOptions {
  /** The dispatcher's or the host's own. */
  readonly settings: Settings
  readonly owner: string
  /** Whether other hosts may succeed where this one's profiles, key or sandbox won't do. */
  readonly hasPeers: boolean
}

/** A card's settings, or the report of a host that won't run it. */
type Admission = Either.Either<CardSettings, AttemptReport>

/** How long an admission stands, and so how soon a mended config is seen. */
const ADMISSION_MS = 10_000
/** The same, once a worker has shown that it can't start here. */
const REFUSAL_MS = 60_000
const FAULTS_OF_A_HOST: ReadonlyArray<string> = ["credentials", "auth", "sandbox"]

const declined = (why: string): AttemptReport => ({ outcome: "declined", text: `${hostname()} can't run it: ${why}` })

const unstarted = (outcome: AttemptReport["outcome"], text: string): AttemptReport => ({ outcome, text, tokens: 0 })

/** Runs attempts on this machine: admits each, opens its workspace, runs its worker and delivers its work. */
export const localExecutor = Effect.fnUntraced(function* ({
  settings,
  owner,
  hasPeers,
}: LocalOptions): Effect.fn.Return<Executor, never, Processes> {
  const processes = yield* Processes
  const { home, host } = settings
  const admissions = new Map<string, { readonly admission: Admission; readonly until: number }>()
  const workerEnv: Env = {
    ...withoutGitLocation(host.env),
    HERMES_HOME: home.root,
    HERMES_KANBAN_DB: undefined,
    HERMES_KANBAN_REDIS: undefined,
    HERMES_KANBAN_START: undefined,
  }

  const remember = (key: string, admission: Admission, ms: number): Effect.Effect<Admission> =>
    Effect.map(Clock.currentTimeMillis, (now) => {
      admissions.set(key, { admission, until: now + ms })
      return admission
    })

  const admit = (attempt: Attempt, needs: Needs): Effect.Effect<Admission, never, Processes> =>
    loadCardSettings(settings, attempt).pipe(
      Effect.mapError(({ message }) => (hasPeers ? declined(message) : unstarted("blocked", message))),
      Effect.tap((card) => Effect.mapError(checkFitness(card, needs), ({ message }) => declined(card.mask(message)))),
      Effect.either,
    )

  const work = Effect.fnUntraced(function* (
    attempt: Attempt,
    card: CardSettings,
    control: AttemptControl,
  ): Effect.fn.Return<WorkerExit | undefined, SystemError, Processes> {
    const place = placeOf(attempt.workspace)
    const launch: Omit<WorkerLaunch, "cwd"> = {
      env: { ...workerEnv, HERMES_KANBAN_TASK: attempt.id },
      profile: profileFor(home, attempt),
      query: attempt.query,
      set: attempt.set,
    }
    if (place.kind === "git" || place.kind === "worktree") {
      const { workInRepository } = yield* Effect.promise(() => import("./git/work.ts"))
      return yield* workInRepository({ attempt, place, card, owner }, launch, control)
    }
    if (place.kind === "dir" && !fs.existsSync(place.path))
      return yield* systemError(`there is no folder ${place.path}`)
    const cwd =
      place.kind === "dir"
        ? place.path
        : yield* trying(systemError, () => makePrivateFolder(scratchFolder(home, attempt.id)))
    const { report, result } = yield* runWorker(attempt, { ...launch, cwd }, control)
    return { result, report: { ...report, workspace_path: cwd } }
  })

  const execute = Effect.fnUntraced(function* (
    attempt: Attempt,
    control: AttemptControl,
  ): Effect.fn.Return<AttemptReport, never, Processes> {
    const needs = { git: repositoryOf(attempt.workspace) !== undefined, prices: attempt.budget === "cost" }
    const key = toJson([attempt.assignee, attempt.set, needs])
    const known = admissions.get(key)
    const admission =
      known && known.until > (yield* Clock.currentTimeMillis)
        ? known.admission
        : yield* remember(key, yield* admit(attempt, needs), ADMISSION_MS)
    if (Either.isLeft(admission)) return admission.left
    const card = admission.right
    if (!(yield* Effect.raceFirst(Effect.as(control.begin, true), Effect.as(control.stop.await, false))))
      return WITHDRAWN

    const exit = yield* Effect.either(work(attempt, card, control))
    // A remote may be back soon; a folder or a repository that isn't there needs a person.
    const setback = attempt.workspace.startsWith("git:") ? "failed" : "blocked"
    if (Either.isLeft(exit))
      return unstarted(setback, `The workspace failed: ${card.mask(withoutCredentials(exit.left.message))}`)
    if (!exit.right) return unstarted("stopped", "The attempt was stopped.")
    const { report, result } = exit.right
    if (!hasPeers || result?.failure?.type !== "InitFailed" || !FAULTS_OF_A_HOST.includes(result.failure.reason))
      return { ...report, text: card.mask(report.text) }
    yield* remember(key, Either.left(declined(report.text)), REFUSAL_MS)
    return declined(report.text)
  })

  return {
    name: "local",
    isRemote: false,
    execute: oneAtATime((attempt, control) =>
      execute(attempt, control).pipe(
        Effect.map((report) => ({ ...report, host: hostname() })),
        Effect.provideService(Processes, processes),
      ),
    ),
  }
})
