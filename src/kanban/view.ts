import { holdsSecret } from "../config/secrets.ts"
import { formatDuration, oneLine, plural } from "../domain/text.ts"
import { formatCost, formatTime } from "../sinks/style.ts"
import type { Board, Run } from "./board.ts"
import { type Card, STATUSES } from "./card.ts"
import { type Cooldown, profileOf } from "./cooldown.ts"
import { repositoryOf, withoutCredentials } from "./place.ts"
import { totalCost } from "./spend.ts"

/** A card as `--json` prints it. */
export type ShownCard = Card & { readonly next_try_at: number | null }

/** A repository's address may hold a token, and is often the idempotency key too. */
const withoutSecret = (address: string): string => (holdsSecret("url", address) ? withoutCredentials(address) : address)

export const shownCard = (card: Card, cooldowns: ReadonlyArray<Cooldown>, now: number): ShownCard => {
  const until =
    card.status === "ready" ? cooldowns.find(({ profile }) => profile === profileOf(card))?.until : undefined
  return {
    ...card,
    workspace: withoutSecret(card.workspace),
    idempotency_key: card.idempotency_key && withoutSecret(card.idempotency_key),
    next_try_at: until !== undefined && until > now ? until : null,
  }
}

/** What a person wants to know beyond the status. */
export const remarkOn = (
  { status, requeues, reason, next_try_at, current_run, landed }: ShownCard,
  now: number,
): string =>
  [
    landed !== null && "landed",
    status === "ready" && current_run !== null && "waiting for a host",
    status === "ready" && requeues > 0 && `requeued ${requeues}×`,
    next_try_at !== null && `next try in ${formatDuration(next_try_at - now)}`,
    (status === "ready" || status === "blocked") && reason,
  ]
    .filter(Boolean)
    .join(", ")

const costIfAny = (usd: number | null | undefined): string => (usd ? formatCost(usd) : "")

const formatSpend = (tokens: number | undefined, usd: number | null | undefined): string =>
  [tokens && plural(tokens, "token"), costIfAny(usd)].filter(Boolean).join(", ")

/** The repository, the branch and the cost, each empty where the card has none. */
export const factsOf = ({ workspace, branch, cost_usd }: Card): [string, string, string] => [
  repositoryOf(workspace)?.split(/[/:]/).slice(-2).join("/") ?? "",
  branch ?? "",
  costIfAny(cost_usd),
]

export const headlineOf = (card: Card): string => {
  const facts = factsOf(card).filter(Boolean).join(", ")
  return facts ? `${oneLine(card.title, 60)} (${facts})` : card.title
}

export const summaryOf = (board: Board): string => {
  const [census, spend] = [board.census(), board.spend()]
  const counts = STATUSES.flatMap((status) => (census[status] > 0 ? `${census[status]} ${status}` : []))
  const caveats = [
    spend.unpriced_runs > 0 && `${plural(spend.unpriced_runs, "attempt")} had no known price`,
    spend.unreported_runs > 0 && `${plural(spend.unreported_runs, "attempt")} ended without reporting any use`,
  ].filter(Boolean)
  const spent = formatSpend(spend.tokens, totalCost(spend)) || "nothing spent"
  return `${counts.join(", ") || "No cards"}; ${spent}${caveats.length > 0 ? ` (${caveats.join("; ")})` : ""}`
}

const unreportedOutcome = ({ status }: Card): string => (status === "running" ? "running" : "waiting")

/** A card's runs as `--json` prints them. Their `number` is what `log --run` takes. */
export const shownRuns = (board: Board, card: Card): Array<Record<string, unknown>> =>
  board.runs(card.id).map(({ report, owner: _, ...run }, at) => ({
    ...run,
    number: at + 1,
    outcome: unreportedOutcome(card),
    ...report,
  }))

export const detailLines = (board: Board, card: ShownCard, now: number): Array<string> => {
  const facts = {
    status: [card.status, remarkOn(card, now)].filter(Boolean).join(": "),
    assignee: card.assignee,
    parents: card.parents.join(", "),
    workspace: withoutCredentials(card.workspace),
    folder: card.workspace_path,
    base: card.base,
    branch: card.branch,
    verify: card.verify,
    set: card.set.join(" "),
    spent: formatSpend(card.tokens, card.cost_usd),
  }
  const runLine = ({ started_at, report }: Run, at: number): string =>
    [
      `run ${at + 1}`,
      formatTime(started_at),
      report?.outcome ?? unreportedOutcome(card),
      report?.host,
      formatSpend(report?.tokens, report?.cost_usd),
      oneLine(report?.text ?? "", 100),
    ]
      .filter(Boolean)
      .join("  ")
  return [
    `${card.id}  ${card.title}`,
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `${name.padEnd(10)} ${value}` : [])),
    ...(card.body ? ["", card.body] : []),
    ...board.comments(card.id).flatMap(({ body, created_at }) => ["", `comment, ${formatTime(created_at)}:`, body]),
    "",
    ...board.runs(card.id).map(runLine),
    ...(card.result === null ? [] : ["", "result:", card.result]),
  ]
}
