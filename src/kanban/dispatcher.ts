import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { Cancellation } from "../domain/cancellation.ts"
import type { Refused } from "../domain/errors.ts"
import { EXIT } from "../domain/failure.ts"
import type { Executor } from "./attempt.ts"
import { attemptOf } from "./attempt-of.ts"
import type { AttemptReport, Card } from "./card.ts"
import type { Claim, Skipped } from "./claims.ts"
import type { Cooldown } from "./cooldown.ts"
import { profileOf } from "./cooldown.ts"
import { onBoard } from "./database.ts"
import type { OpenBoard } from "./open-board.ts"
import { logPath } from "./paths.ts"
import { type Budget, isSpent } from "./spend.ts"

export interface DispatchOptions {
  readonly owner: string
  readonly jobs: number
  readonly untilIdle: boolean
  readonly failureLimit: number
  readonly patienceMs: number
  readonly budget: Budget
  /** Told of each card that starts or ends. */
  readonly onChange: (card: Card) => Effect.Effect<void>
  /** Told why a host would not take a card. */
  readonly onDeclined: (reason: string) => void
}

/** How a dispatcher ended, and why, where the cards don't show it. */
export interface DispatchExit {
  readonly code: number
  readonly reason?: string
}

interface Active {
  readonly stop: Effect.Latch
  readonly fiber: Fiber.RuntimeFiber<void, Refused>
}

/** How soon a change made by another process is seen. */
const POLL_MS = 250

const onBoardNow = <A>(operation: (now: number) => A): Effect.Effect<A, Refused> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => onBoard(() => operation(now)))

/** Runs the board's cards until a signal comes, it can run no more of them or, with `untilIdle`, none is left. */
export const dispatch = Effect.fnUntraced(function* (
  { board, claims, name, folder }: OpenBoard,
  executor: Executor,
  { owner, jobs, untilIdle, failureLimit, patienceMs, budget, onChange, onDeclined }: DispatchOptions,
): Effect.fn.Return<DispatchExit, Refused, Cancellation> {
  const cancellation = yield* Cancellation
  const startedAt = yield* Clock.currentTimeMillis
  const active = new Map<number, Active>()
  /** The needs that a host has declined and none has met since, with the reason. */
  const unmet = new Map<string, string>()
  const wake = yield* Effect.makeLatch()
  let lastServedAt = startedAt
  const isOverBudget = (): boolean => (budget.tokens ?? budget.usd) !== undefined && isSpent(budget, board.spend())

  const finish = Effect.fnUntraced(function* (claim: Claim, report: AttemptReport) {
    const card = yield* onBoardNow((now) => claims.finish(claim, report, failureLimit, now))
    if (report.outcome !== "declined") {
      lastServedAt = yield* Clock.currentTimeMillis
      if (card) yield* onChange(card)
    } else if (card && report.text) {
      unmet.set(claim.needs, report.text)
      if (executor.isRemote) onDeclined(report.text)
    }
  })

  /** An attempt that may not begin waits, until the loop stops it. */
  const begin = (claim: Claim): Effect.Effect<void> =>
    onBoard(() => (isOverBudget() ? undefined : claims.begin(claim))).pipe(
      Effect.flatMap((card) => (card ? onChange(card) : Effect.never)),
      Effect.tap(() => executor.isRemote && unmet.delete(claim.needs)),
      Effect.orDie,
    )

  const launch = Effect.fnUntraced(function* (claim: Claim) {
    const attempt = yield* onBoard(() => attemptOf(board, name, claim, budget))
    const stop = yield* Effect.makeLatch()
    const control = { begin: begin(claim), stop, log: logPath(folder, attempt.id, attempt.run) }
    const fiber = yield* Effect.fork(
      Effect.flatMap(executor.execute(attempt, control), (report) => finish(claim, report)),
    )
    fiber.addObserver(() => wake.unsafeOpen())
    active.set(claim.run.id, { stop, fiber })
  })

  /** Collects ended attempts, stops those that may not go on, and sees to the cards of dead dispatchers. */
  const reconcile = Effect.fnUntraced(function* (now: number, cooldowns: ReadonlyArray<Cooldown>) {
    const [held, isBroke] = yield* onBoard(() => [claims.all(), isOverBudget()] as const)
    if (held.some(({ card }) => card.status === "running")) lastServedAt = now
    const isOnHold = (card: Card): boolean =>
      isBroke || cooldowns.some(({ profile, until }) => until > now && profile === profileOf(card))
    for (const [id, { stop, fiber }] of active) {
      const card = held.find(({ run }) => run.id === id)?.card
      if (!card || (card.status === "ready" && isOnHold(card))) yield* stop.open
      if (fiber.unsafePoll() && active.delete(id)) yield* Fiber.join(fiber)
    }
    const orphans = held.every(({ run }) => run.owner === owner) ? [] : yield* onBoard(() => claims.orphans())
    for (const claim of orphans) {
      if (!(yield* onBoard(() => claims.adopt(claim, owner)))) continue
      if (executor.isRemote && claim.run.executor === executor.name) yield* launch(claim)
      else yield* finish(claim, { outcome: "stopped", text: "Its dispatcher died." })
    }
  })

  /** Cards that the hosts decline are offered again, but must not fill the queue ahead of those that they would run. */
  const takeNext = (skipped: Skipped, now: number): Claim | undefined => {
    if (isOverBudget()) return undefined
    const by = { owner, executor: executor.name }
    const claim = claims.take(by, { ...skipped, needs: [...unmet.keys()] }, now)
    return claim ?? (executor.isRemote ? claims.take(by, skipped, now) : undefined)
  }

  /** With no attempt of its own under way: how the dispatcher ends, unless there is something to wait for. */
  const exitWhenIdle = (skipped: Skipped): DispatchExit | undefined => {
    if (isOverBudget() && board.census().ready > 0) return { code: EXIT.failed, reason: "The budget is spent." }
    // The census reads every card, so it is not taken while there is only waiting to do.
    const mustWait = untilIdle ? claims.all().length > 0 : skipped.needs.length === 0
    if (mustWait || claims.next(skipped)) return undefined
    const { todo, ready, blocked } = board.census()
    if (ready > 0 && skipped.needs.length > 0)
      return { code: EXIT.failed, reason: [...new Set(unmet.values())].join(" ") }
    if (!untilIdle) return undefined
    return { code: ready > 0 ? EXIT.requeue : todo + blocked > 0 ? EXIT.failed : EXIT.done }
  }

  const loop = Effect.gen(function* () {
    yield* Effect.fork(Effect.zipRight(Effect.ignore(cancellation.awaited), wake.open))
    while (!cancellation.reason()) {
      wake.unsafeClose()
      const now = yield* Clock.currentTimeMillis
      const cooldowns = yield* onBoard(() => board.cooldowns())
      yield* reconcile(now, cooldowns)
      const profiles = cooldowns.flatMap(({ profile, since, rounds }) =>
        untilIdle && rounds > 0 && now - Math.max(since, startedAt) >= patienceMs ? profile : [],
      )
      const skipped = { profiles, needs: executor.isRemote ? [] : [...unmet.keys()] }
      while (active.size < jobs) {
        const claim = yield* onBoard(() => takeNext(skipped, now))
        if (!claim) break
        yield* launch(claim)
      }
      const exit = active.size === 0 ? yield* onBoard(() => board.atOneMoment(() => exitWhenIdle(skipped))) : undefined
      if (exit) return exit
      if (active.size === 0) lastServedAt = now
      else if (untilIdle && executor.isRemote && now - lastServedAt >= patienceMs)
        return { code: EXIT.failed, reason: "No host took a card within kanban.patience_seconds." }
      const pause = Math.min(POLL_MS, ...cooldowns.flatMap(({ until }) => (until > now ? until - now : [])))
      yield* Effect.raceFirst(wake.await, Effect.sleep(pause))
    }
    return { code: EXIT.interrupted }
  })

  const stopAll = Effect.suspend(() =>
    Effect.forEach(active.values(), ({ stop, fiber }) => Effect.zipRight(stop.open, Fiber.await(fiber)), {
      concurrency: "unbounded",
    }),
  )
  return yield* Effect.ensuring(loop, stopAll)
})
