import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Config } from "../config/schema.ts"
import { BudgetExceeded, badConfig, type Failure } from "../domain/failure.ts"
import type { Tally } from "../domain/tally.ts"
import { totalTokens } from "../domain/usage.ts"

export interface Budgets {
  readonly startedAt: number
  /** Turns, seconds, tokens and USD; `Infinity` where there is no limit. */
  readonly limits: Readonly<Record<BudgetExceeded["reason"], number>>
}

export interface BudgetKeeper {
  /** Fails if a budget is spent. */
  readonly check: Effect.Effect<void, Failure>
  /** A word for the model, the first time that a budget is nearly spent. */
  readonly warning: Effect.Effect<string | undefined>
}

const DEFAULT_MAX_TURNS = 500
const NEARLY = 0.8
const KINDS = ["turns", "time", "tokens", "cost"] as const
const UNITS = { turns: "turn", time: "second", tokens: "token" }

export const budgetsOf = ({ agent }: Config, startedAt: number): Budgets => ({
  startedAt,
  limits: {
    turns: agent?.max_turns ?? DEFAULT_MAX_TURNS,
    time: agent?.run_budget_seconds ?? Infinity,
    tokens: agent?.token_budget ?? Infinity,
    cost: agent?.cost_budget ?? Infinity,
  },
})

const amountOf = (kind: BudgetExceeded["reason"], { limits }: Budgets): string =>
  kind === "cost" ? `${limits.cost} USD` : `${limits[kind]} ${UNITS[kind]}${limits[kind] === 1 ? "" : "s"}`

const exceeded = (reason: BudgetExceeded["reason"], budgets: Budgets): BudgetExceeded =>
  new BudgetExceeded({
    reason,
    message: `The budget of ${amountOf(reason, budgets)} was spent before the task was done.`,
  })

export const makeBudgetKeeper = (budgets: Budgets, tally: Readonly<Tally>): BudgetKeeper => {
  const { limits, startedAt } = budgets
  let hasWarned = false
  const spent = Effect.map(Clock.currentTimeMillis, (now) => ({
    turns: tally.turns,
    time: (now - startedAt) / 1000,
    tokens: totalTokens(tally.usage),
    cost: tally.costUsd ?? 0,
  }))
  return {
    check: Effect.flatMap(spent, (used): Effect.Effect<void, Failure> => {
      if (limits.cost < Infinity && tally.hasUnpricedUsage)
        return badConfig(
          "The cost of a reply is unknown, so the cost budget can't be kept. The provider must report its usage, and the model needs a price (model.pricing).",
        )
      const kind = KINDS.find((each) => used[each] >= limits[each])
      return kind ? exceeded(kind, budgets) : Effect.void
    }),
    warning: Effect.map(spent, (used) => {
      // With large steps, the next one may leap from below the threshold to past the limit.
      const isNear = (kind: (typeof KINDS)[number]): boolean =>
        used[kind] >= limits[kind] * NEARLY || used[kind] * (1 + 1 / tally.turns) >= limits[kind]
      const kind = hasWarned || tally.turns === 0 ? undefined : KINDS.find(isNear)
      hasWarned ||= kind !== undefined
      return (
        kind && `The run's budget of ${amountOf(kind, budgets)} is nearly spent. Finish now and give your final answer.`
      )
    }),
  }
}

/** The time budget is a hard stop: it interrupts whatever is going on. */
export const withinTime = <A, E, R>(
  work: Effect.Effect<A, E, R>,
  budgets: Budgets,
): Effect.Effect<A, E | BudgetExceeded, R> =>
  budgets.limits.time === Infinity
    ? work
    : Effect.flatMap(Clock.currentTimeMillis, (now) =>
        Effect.timeoutFail(work, {
          duration: Math.max(0, budgets.startedAt + budgets.limits.time * 1000 - now),
          onTimeout: () => exceeded("time", budgets),
        }),
      )
