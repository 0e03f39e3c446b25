import * as Schema from "effect/Schema"
import type { AttemptReport, Card } from "./card.ts"

/** A profile whose provider has given nothing but 75 `since` some time. None of its cards starts before `until`. */
export const Cooldown = Schema.Struct({
  profile: Schema.String,
  since: Schema.Number,
  until: Schema.Number,
  rounds: Schema.Number,
})
export type Cooldown = typeof Cooldown.Type

const FIRST_MS = 1000
const LONGEST_MS = 300_000
const SHORTEST_MS = 50

export const profileOf = (card: Card): string => card.assignee ?? "default"

export const coolDown = (profile: string, last: Cooldown | undefined, report: AttemptReport, now: number): Cooldown => {
  // Workers that were all refused at one moment are one round, not several.
  const rounds = last && now < last.until ? last.rounds : (last?.rounds ?? 0) + 1
  const wait = Math.max(SHORTEST_MS, report.retry_after_ms ?? Math.min(LONGEST_MS, FIRST_MS * 2 ** (rounds - 1)))
  return { profile, since: last?.since ?? now, until: Math.max(last?.until ?? 0, now + wait), rounds }
}

/** Any answer but 75 ends the streak, but a wait that the provider asked for still stands. */
export const cooldownAfter = (
  profile: string,
  last: Cooldown | undefined,
  report: AttemptReport,
  now: number,
): Cooldown | undefined => {
  if (report.outcome === "requeued") return coolDown(profile, last, report, now)
  if (["stopped", "declined", "lost"].includes(report.outcome)) return last
  return last && last.until > now ? { ...last, since: now, rounds: 0 } : undefined
}
