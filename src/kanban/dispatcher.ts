import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { Cancellation } from "../domain/cancellation.ts"
import type { Refused } from "../domain/errors.ts"
import { EXIT } from "../domain/failure.ts"
import type { Home } from "../host/home.ts"
import { isAlive } from "../host/owner.ts"
import { attemptOf, type Executor } from "./attempt.ts"
import type { Board, Claim } from "./board.ts"
import type { Card, Report } from "./card.ts"
import { onBoard } from "./database.ts"

export interface DispatchOptions {
  readonly home: Home
  readonly owner: string
  readonly jobs: number
  readonly untilIdle: boolean
  readonly failureLimit: number
  readonly patienceMs: number
  /** Told of each card that starts or ends. */
  readonly onChange: (card: Card) => void
}

interface Active {
  readonly stop: Effect.Latch
  readonly fiber: Fiber.RuntimeFiber<void, Refused>
}

/** How soon a change made by another process is seen. */
const POLL_MS = 250

/** Runs the board's cards until a signal comes or, with `untilIdle`, none is left to run. Gives the exit code. */
export const dispatch = Effect.fnUntraced(function* (
  board: Board,
  executor: Executor,
  { home, owner, jobs, untilIdle, failureLimit, patienceMs, onChange }: DispatchOptions,
): Effect.fn.Return<number, Refused, Cancellation> {
  const cancellation = yield* Cancellation
  const startedAt = yield* Clock.currentTimeMillis
  const active = new Map<number, Active>()
  const wake = yield* Effect.makeLatch()

  const finish = (claim: Claim, report: Report): Effect.Effect<void, Refused> =>
    Effect.map(
      Effect.flatMap(Clock.currentTimeMillis, (now) => onBoard(() => board.finish(claim, report, failureLimit, now))),
      (card) => card && onChange(card),
    )

  const launch = Effect.fnUntraced(function* (claim: Claim) {
    const [attempt, stop] = [yield* onBoard(() => attemptOf(board, claim)), yield* Effect.makeLatch()]
    const fiber = yield* Effect.fork(
      Effect.flatMap(executor.execute(attempt, stop.await), (report) => finish(claim, report)),
    )
    fiber.addObserver(() => wake.unsafeOpen())
    active.set(claim.run.id, { stop, fiber })
    onChange(claim.card)
  })

  /** Collects ended attempts, stops those whose card was taken from them, and sees to the cards of dead dispatchers. */
  const reconcile = Effect.gen(function* () {
    const running = yield* onBoard(() => board.running())
    for (const [id, { stop, fiber }] of active) {
      if (!running.some(({ run }) => run.id === id)) yield* stop.open
      if (fiber.unsafePoll() && active.delete(id)) yield* Fiber.join(fiber)
    }
    for (const claim of running.filter(({ run }) => run.owner !== owner && !isAlive(home, run.owner))) {
      if (!executor.isDurable || claim.run.executor !== executor.name)
        yield* finish(claim, { outcome: "stopped", text: "Its dispatcher died." })
      else if (yield* onBoard(() => board.adopt(claim, owner))) yield* launch(claim)
    }
  })

  /** The exit code, once no card is running and none is worth waiting for. */
  const verdict = (exhausted: ReadonlyArray<string>): number | undefined => {
    const open = board.census().filter(({ status }) => status !== "done" && status !== "archived")
    if (
      open.some(({ status, profile }) => status === "running" || (status === "ready" && !exhausted.includes(profile)))
    )
      return undefined
    if (open.some(({ status }) => status === "ready")) return EXIT.requeue
    return open.length === 0 ? EXIT.done : EXIT.failed
  }

  const loop = Effect.gen(function* () {
    while (!cancellation.reason()) {
      wake.unsafeClose()
      yield* reconcile
      const [now, cooldowns] = [yield* Clock.currentTimeMillis, yield* onBoard(() => board.cooldowns())]
      const exhausted = cooldowns.flatMap(({ profile, since, rounds }) =>
        untilIdle && rounds > 0 && now - Math.max(since, startedAt) >= patienceMs ? profile : [],
      )
      while (active.size < jobs) {
        const claim = yield* onBoard(() => board.claim({ owner, executor: executor.name }, exhausted, now))
        if (!claim) break
        yield* launch(claim)
      }
      const code = untilIdle && active.size === 0 ? yield* onBoard(() => verdict(exhausted)) : undefined
      if (code !== undefined) return code
      const pause = Math.min(POLL_MS, ...cooldowns.flatMap(({ until }) => (until > now ? until - now : [])))
      yield* Effect.raceAll([wake.await, Effect.sleep(pause), Effect.ignore(cancellation.awaited)])
    }
    return EXIT.interrupted
  })

  const stopAll = Effect.suspend(() =>
    Effect.forEach(active.values(), ({ stop, fiber }) => Effect.zipRight(stop.open, Fiber.await(fiber)), {
      concurrency: "unbounded",
    }),
  )
  return yield* Effect.ensuring(loop, stopAll)
})
