import * as Schema from "effect/Schema"
import type { AttemptReport, Card } from "./card.ts"

/** What all the attempts on a board have used. */
export const Spend = Schema.Struct({
  tokens: Schema.Number,
  /** The cost of the attempts whose price is known. */
  priced_usd: Schema.Number,
  unpriced_runs: Schema.Number,
  /** Attempts that ended with no `result`, and so never said what they used. */
  unreported_runs: Schema.Number,
})
export type Spend = typeof Spend.Type

export interface Budget {
  readonly tokens: number | undefined
  readonly usd: number | undefined
}

const isUnpriced = ({ tokens = 0, cost_usd }: AttemptReport): boolean => tokens > 0 && cost_usd === undefined

/** Sums of cents drift, and a budget of 0.3 must be spent by three attempts at 0.1. */
const addUsd = (a: number, b = 0): number => Math.round((a + b) * 1e9) / 1e9

export const addSpend = (spend: Spend, report: AttemptReport): Spend => ({
  tokens: spend.tokens + (report.tokens ?? 0),
  priced_usd: addUsd(spend.priced_usd, report.cost_usd),
  unpriced_runs: spend.unpriced_runs + Number(isUnpriced(report)),
  unreported_runs: spend.unreported_runs + Number(report.tokens === undefined),
})

export const charged = (card: Card, report: AttemptReport): Card => ({
  ...card,
  tokens: card.tokens + (report.tokens ?? 0),
  cost_usd: card.cost_usd === null || isUnpriced(report) ? null : addUsd(card.cost_usd, report.cost_usd),
})

/** A cost that is only partly known is left out. */
export const totalCost = ({ priced_usd, unpriced_runs }: Spend): number | null =>
  unpriced_runs > 0 ? null : priced_usd

export const isSpent = ({ tokens = Infinity, usd = Infinity }: Budget, spend: Spend): boolean =>
  spend.tokens >= tokens || spend.priced_usd >= usd
