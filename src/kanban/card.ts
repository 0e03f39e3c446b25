import * as Schema from "effect/Schema"

const Nullable = { text: Schema.NullOr(Schema.String), number: Schema.NullOr(Schema.Number) }

export const STATUSES = ["todo", "ready", "running", "blocked", "done", "archived"] as const

/** What is said of a card when it is made. */
const NewCard = Schema.Struct({
  title: Schema.String,
  body: Schema.String,
  /** A profile; with none, the dispatcher's own. */
  assignee: Nullable.text,
  priority: Schema.Number,
  /** `scratch`, `dir:PATH`, `worktree:PATH` or `git:URL`. */
  workspace: Schema.String,
  /** The branch that its work starts from and lands on. */
  base: Nullable.text,
  verify: Nullable.text,
  /** Config keys, each as `KEY=VALUE`. */
  set: Schema.Array(Schema.String),
  max_runtime_seconds: Nullable.number,
  idempotency_key: Nullable.text,
  parents: Schema.Array(Schema.String),
})
export type NewCard = typeof NewCard.Type

/** Times are epoch milliseconds. */
export const Card = Schema.Struct({
  id: Schema.String,
  ...NewCard.fields,
  created_at: Schema.Number,
  status: Schema.Literal(...STATUSES),
  /** The one run that may write to the card. The card stays `ready` until a host has begun it. */
  current_run: Nullable.number,
  failures: Schema.Number,
  /** The 75s in a row. */
  requeues: Schema.Number,
  /** The hosts that went silent with it, since its last failure. */
  losses: Schema.Number,
  /** Why it is blocked, or why its last run did not finish it. */
  reason: Nullable.text,
  result: Nullable.text,
  workspace_path: Nullable.text,
  branch: Nullable.text,
  /** The commit before its own work: the base, with its parents' work merged. */
  start: Nullable.text,
  /** It could not be landed, so its next attempt begins by merging the base. */
  is_behind: Schema.Boolean,
  /** The commit of the base that first held its work. */
  landed: Nullable.text,
  tokens: Schema.Number,
  /** `null` once an attempt has used a model whose price is unknown. */
  cost_usd: Nullable.number,
})
export type Card = typeof Card.Type

export const freshCard = (id: string, fields: NewCard, now: number): Card => ({
  id,
  ...fields,
  created_at: now,
  status: "todo",
  current_run: null,
  failures: 0,
  requeues: 0,
  losses: 0,
  reason: null,
  result: null,
  workspace_path: null,
  branch: null,
  start: null,
  is_behind: false,
  landed: null,
  tokens: 0,
  cost_usd: 0,
})

/** What came of an attempt. One that is `declined` was never begun, and one that is `lost` went with its host. */
export const AttemptReport = Schema.Struct({
  outcome: Schema.Literal("done", "requeued", "blocked", "failed", "stopped", "declined", "lost"),
  /** The answer if it is done, else the reason. */
  text: Schema.String,
  exit_code: Schema.optional(Schema.Number),
  retry_after_ms: Schema.optional(Schema.Number),
  session_id: Schema.optional(Schema.String),
  tokens: Schema.optional(Schema.Number),
  cost_usd: Schema.optional(Schema.Number),
  host: Schema.optional(Schema.String),
  workspace_path: Schema.optional(Schema.String),
  branch: Schema.optional(Schema.String),
  base: Schema.optional(Schema.String),
  start: Schema.optional(Schema.String),
})
export type AttemptReport = typeof AttemptReport.Type

/** The report of an attempt that was taken back before it began, and so has nothing to say of the card. */
export const WITHDRAWN: AttemptReport = { outcome: "declined", text: "" }

/** What a person does to a card. */
export type ChangeByHand =
  | { readonly _tag: "Blocked"; readonly reason: string }
  | { readonly _tag: "Unblocked" }
  | { readonly _tag: "Archived" }
  | { readonly _tag: "Reopened"; readonly reason: string; readonly isBehind: boolean }
  | { readonly _tag: "Landed"; readonly commit: string }

export type CardEvent =
  | ChangeByHand
  | { readonly _tag: "ParentsChanged"; readonly areDone: boolean }
  | { readonly _tag: "Claimed"; readonly run: number }
  | { readonly _tag: "Begun"; readonly run: number }
  | { readonly _tag: "Orphaned"; readonly run: number }
  | { readonly _tag: "Reported"; readonly run: number; readonly report: AttemptReport; readonly failureLimit: number }

/** A card that takes down this many hosts has failed once. */
const LOSSES_A_FAILURE = 4

const afterFailure = (card: Card, failureLimit: number): Card => ({
  ...card,
  status: card.failures + 1 >= failureLimit ? "blocked" : "ready",
  failures: card.failures + 1,
  requeues: 0,
  losses: 0,
})

const afterReport = (held: Card, report: AttemptReport, failureLimit: number): Card => {
  const card: Card = {
    ...held,
    status: "ready",
    current_run: null,
    reason: report.text,
    workspace_path: report.workspace_path ?? held.workspace_path,
    branch: report.branch ?? held.branch,
    base: report.base ?? held.base,
    start: report.start ?? held.start,
  }
  switch (report.outcome) {
    case "done":
      return { ...card, status: "done", result: report.text, reason: null, requeues: 0, is_behind: false }
    case "requeued":
      return { ...card, requeues: card.requeues + 1 }
    case "stopped":
      return card
    case "declined":
      return { ...card, reason: report.text || held.reason }
    case "blocked":
      return { ...card, status: "blocked", requeues: 0 }
    case "lost":
      return card.losses + 1 < LOSSES_A_FAILURE
        ? { ...card, losses: card.losses + 1 }
        : afterFailure(card, failureLimit)
    case "failed":
      return afterFailure(card, failureLimit)
  }
}

/** The whole life of a card: what it becomes, or `undefined` if the event doesn't apply to it. */
export const advance = (card: Card, event: CardEvent): Card | undefined => {
  const { status } = card
  const isWaiting = status === "ready" && card.current_run === null
  switch (event._tag) {
    case "ParentsChanged":
      if (event.areDone) return status === "todo" ? { ...card, status: "ready" } : undefined
      return isWaiting ? { ...card, status: "todo" } : undefined
    case "Claimed":
      return isWaiting ? { ...card, current_run: event.run } : undefined
    case "Begun":
      return card.current_run === event.run ? { ...card, status: "running" } : undefined
    case "Orphaned":
      return card.current_run === event.run ? { ...card, status: "ready", reason: "Its dispatcher died." } : undefined
    case "Reported":
      return card.current_run === event.run ? afterReport(card, event.report, event.failureLimit) : undefined
    case "Blocked":
      return status === "done" || status === "archived"
        ? undefined
        : { ...card, status: "blocked", current_run: null, reason: event.reason }
    case "Unblocked":
      return status === "blocked" ? { ...card, status: "todo", failures: 0, reason: null } : undefined
    case "Archived":
      return { ...card, status: "archived", current_run: null }
    case "Reopened": {
      const { reason, isBehind: is_behind } = event
      return status === "done"
        ? { ...card, status: "todo", result: null, landed: null, failures: 0, reason, is_behind }
        : undefined
    }
    case "Landed":
      return status === "done" ? { ...card, landed: event.commit } : undefined
  }
}
