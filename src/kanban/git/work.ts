import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { ResultEvent } from "../../domain/wire.ts"
import type { GitEffect } from "../../workspace/git.ts"
import type { Attempt, AttemptControl } from "../attempt.ts"
import type { AttemptReport } from "../card.ts"
import { withoutCredentials } from "../place.ts"
import { runWorker, type WorkerExit, type WorkerLaunch } from "../worker.ts"
import { commitOf, contains, currentBranch, findCommit, untrackedFiles } from "./card-git.ts"
import type { CardTree, TreeRequest } from "./card-tree.ts"
import { openCardClone } from "./clone.ts"
import { clearLeftovers, commitWork } from "./commit.ts"
import { type Incoming, mergeAll, notYetMerged } from "./merge.ts"
import { workLeftAside } from "./obstacles.ts"
import { openCardWorktree } from "./worktree.ts"

/** A tree that is ready for its worker. */
interface Prepared {
  readonly tree: CardTree
  /** The commit before the card's own work. */
  readonly start: string
  /** What the card's branch must contain. */
  readonly incoming: ReadonlyArray<Incoming>
  /** New files that an attempt left before this tree had a `start`. The worker won't know them for work. */
  readonly inherited: ReadonlyArray<string>
  /** For the worker. */
  readonly notes: ReadonlyArray<string>
}

/** Kept in the tree too, for an attempt that dies before it can tell the board. */
const START_REF = "refs/worktree/hermes-start"

/** A remote that hangs must not hold up a dispatcher that is stopping. */
const DELIVERY_GRACE_MS = 5000

const HOW_WORK_IS_DELIVERED =
  "What you leave in this working tree is committed to the card's branch for you. Leave no work on another branch, in a stash or in a nested repository."

const earlierStart = ({ branch, start }: Attempt, { git, baseTip }: CardTree): GitEffect<string | undefined> =>
  Effect.gen(function* () {
    if (branch === null) return undefined
    return (start && (yield* findCommit(git, start))) || (yield* git(["merge-base", "HEAD", yield* baseTip]))
  })

const prepare = (request: TreeRequest): GitEffect<Prepared> =>
  Effect.gen(function* () {
    const { attempt, place } = request
    const tree = yield* place.kind === "git"
      ? openCardClone({ ...request, place })
      : openCardWorktree({ ...request, place })
    const { git } = tree
    yield* clearLeftovers(tree)
    const parents = yield* Effect.forEach(attempt.parents, (parent) =>
      Effect.map(tree.tipOf(parent), (commit) => ({ commit, name: `the parent card ${parent.id}` })),
    )
    const base = attempt.is_behind ? { commit: yield* tree.baseTip, name: `the latest ${tree.base}` } : undefined
    const incoming = base ? [base, ...parents] : parents
    const noted = yield* findCommit(git, START_REF)
    const earlier = noted ?? (yield* earlierStart(attempt, tree))
    const inherited = noted ? [] : yield* untrackedFiles(git)
    const notes = yield* mergeAll(tree, incoming)
    const hasBaseAll = base && (yield* Effect.every(parents, ({ commit }) => contains(git, base.commit, commit)))
    const start = hasBaseAll ? base.commit : (earlier ?? (yield* commitOf(git, "HEAD")))
    yield* git(["update-ref", START_REF, start])
    return { tree, start, incoming, inherited, notes }
  })

const workOf = (
  { tree: { root, cwd }, inherited }: Prepared,
  { checks = [], changed_files }: ResultEvent,
): ((name: string) => boolean) => {
  if (checks.length === 0 || !changed_files) return () => true
  const changed = new Set([
    ...changed_files.map((name) => resolve(cwd, name)),
    ...inherited.map((name) => resolve(root, name)),
  ])
  return (name) => changed.has(resolve(root, name))
}

/** Puts all the work on the card's branch, and gives that branch; or else what stands in the way. */
const deliver = (
  { title }: Attempt,
  prepared: Prepared,
  result: ResultEvent,
): GitEffect<Either.Either<string | undefined, ReadonlyArray<string>>> =>
  Effect.gen(function* () {
    const { tree, start, incoming } = prepared
    const { git, branch, brought } = tree
    const uncommitted = yield* commitWork(tree, { title, start, brought, isWork: workOf(prepared, result) })
    if (uncommitted.length > 0) return Either.left(uncommitted)
    const dropped = (yield* notYetMerged(tree, incoming)).map(
      ({ name, commit }) => `The work of ${name} is not merged: git merge ${commit}`,
    )
    const obstacles = [...dropped, ...(yield* workLeftAside(tree, branch))]
    if (obstacles.length > 0) return Either.left(obstacles)
    if ((yield* currentBranch(git)) !== branch) yield* git(["checkout", "--quiet", "-B", branch])
    const isEmpty = incoming.length === 0 && !tree.published && (yield* commitOf(git, "HEAD")) === start
    return Either.right(isEmpty ? undefined : yield* tree.publish)
  })

/** Makes an attempt in a worktree or a clone. Gives `undefined` if it was stopped before its worker began. */
export const workInRepository = (
  request: TreeRequest,
  launch: Omit<WorkerLaunch, "cwd">,
  control: AttemptControl,
): GitEffect<WorkerExit | undefined> =>
  Effect.gen(function* () {
    const { attempt } = request
    const prepared = yield* Effect.raceFirst(prepare(request), Effect.as(control.stop.await, undefined))
    if (!prepared) return undefined
    const { tree, start, notes } = prepared
    const inTree: WorkerLaunch = {
      ...launch,
      cwd: tree.cwd,
      env: yield* tree.envFor({ ...launch.env, HERMES_KANBAN_START: start }),
      query: [launch.query, ...notes.map(request.card.mask), HOW_WORK_IS_DELIVERED].join("\n\n"),
      // In a worktree of its own, the work would be somewhere else.
      set: [...launch.set, "worktree=false"],
    }
    const { report: own, result } = yield* runWorker(attempt, inTree, control)
    const report: AttemptReport = { ...own, workspace_path: tree.cwd, base: tree.base, start, branch: tree.published }
    if (!result) return { result, report }

    // Work that isn't finished is delivered too where it can be, so that any host can go on from it.
    const delivering = Effect.raceFirst(
      Effect.catchAll(deliver(attempt, prepared, result), ({ message }) =>
        Effect.succeed(Either.left([withoutCredentials(message)])),
      ),
      Effect.zipRight(control.stop.await, Effect.as(Effect.sleep(DELIVERY_GRACE_MS), undefined)),
    )
    const delivery = report.outcome === "stopped" ? Either.right(tree.published) : yield* delivering
    if (!delivery) return { result, report: { ...report, outcome: "stopped", text: "Its delivery was stopped." } }
    const branch = Either.getOrElse(delivery, () => tree.published)
    yield* Effect.ignore(tree.leave(branch))
    if (Either.isRight(delivery) || report.outcome !== "done") return { result, report: { ...report, branch } }
    const text = `The work could not be delivered. ${delivery.left.join(" ")}`
    return { result, report: { ...report, outcome: "failed", text } }
  })
