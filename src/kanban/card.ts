import * as Schema from "effect/Schema"

const Nullable = { text: Schema.NullOr(Schema.String), number: Schema.NullOr(Schema.Number) }

export const STATUSES = ["todo", "ready", "running", "blocked", "done", "archived"] as const

/** Times are epoch milliseconds. */
export const Card = Schema.Struct({
  id: Schema.String,
  title: Schema.String,
  body: Schema.String,
  /** A profile; with none, the dispatcher's own. */
  assignee: Nullable.text,
  priority: Schema.Number,
  /** `scratch`, `dir:PATH`, `worktree:PATH` or `git:URL`. */
  workspace: Schema.String,
  verify: Nullable.text,
  max_runtime_seconds: Nullable.number,
  idempotency_key: Nullable.text,
  parents: Schema.Array(Schema.String),
  created_at: Schema.Number,
  status: Schema.Literal(...STATUSES),
  /** The one run that may write to the card. */
  current_run: Nullable.number,
  failures: Schema.Number,
  /** The 75s in a row. */
  requeues: Schema.Number,
  /** Why it is blocked, or why its last run did not finish it. */
  reason: Nullable.text,
  result: Nullable.text,
  workspace_path: Nullable.text,
  branch: Nullable.text,
})
export type Card = typeof Card.Type

/** How an attempt ended. */
export const Report = Schema.Struct({
  outcome: Schema.Literal("done", "requeued", "blocked", "failed", "stopped"),
  /** The answer if it is done, else the reason. */
  text: Schema.String,
  exit_code: Schema.optional(Schema.Number),
  retry_after_ms: Schema.optional(Schema.Number),
  session_id: Schema.optional(Schema.String),
  tokens: Schema.optional(Schema.Number),
  host: Schema.optional(Schema.String),
  workspace_path: Schema.optional(Schema.String),
  branch: Schema.optional(Schema.String),
})
export type Report = typeof Report.Type

export type CardEvent =
  | { readonly _tag: "ParentsDone" }
  | { readonly _tag: "Claimed"; readonly run: number }
  | { readonly _tag: "Reported"; readonly run: number; readonly report: Report; readonly failureLimit: number }
  | { readonly _tag: "Blocked"; readonly reason: string }
  | { readonly _tag: "Unblocked" }
  | { readonly _tag: "Archived" }

const afterReport = (running: Card, report: Report, failureLimit: number): Card => {
  const { workspace_path = running.workspace_path, branch = running.branch, text } = report
  const card = { ...running, current_run: null, workspace_path, branch, reason: text }
  switch (report.outcome) {
    case "done":
      return { ...card, status: "done", result: text, reason: null, requeues: 0 }
    case "requeued":
      return { ...card, status: "ready", requeues: card.requeues + 1 }
    case "stopped":
      return { ...card, status: "ready" }
    case "blocked":
      return { ...card, status: "blocked", requeues: 0 }
    case "failed":
      return {
        ...card,
        status: card.failures + 1 >= failureLimit ? "blocked" : "ready",
        failures: card.failures + 1,
        requeues: 0,
      }
  }
}

/** The whole life of a card: what it becomes, or `undefined` if the event doesn't apply to it. */
export const advance = (card: Card, event: CardEvent): Card | undefined => {
  const { status } = card
  switch (event._tag) {
    case "ParentsDone":
      return status === "todo" ? { ...card, status: "ready" } : undefined
    case "Claimed":
      return status === "ready" ? { ...card, status: "running", current_run: event.run } : undefined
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
  }
}
