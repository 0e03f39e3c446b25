import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { clip } from "../domain/text.ts"
import type { Board, Claim } from "./board.ts"
import { Card, type Report } from "./card.ts"

/** All that a host needs to make one attempt at a card. It may come over the network, and its id names folders. */
export const Attempt = Schema.Struct({
  id: Schema.String.pipe(Schema.pattern(/^t_[0-9a-f]+$/)),
  run: Schema.Int,
  query: Schema.String,
  ...Card.pick("assignee", "workspace", "verify", "max_runtime_seconds", "branch").fields,
})
export type Attempt = typeof Attempt.Type

/** Where attempts run. */
export interface Executor {
  readonly name: string
  /** Whether an attempt outlives its dispatcher, so that the next one should wait for it and not start again. */
  readonly isDurable: boolean
  /** Always ends in a report. Once `stop` completes, it ends the attempt first. */
  readonly execute: (attempt: Attempt, stop: Effect.Effect<void>) => Effect.Effect<Report>
}

const PARENT_RESULT_CHARS = 50_000

const handOverOf = ({ id, result, branch, workspace_path }: Card): string => {
  const where = branch
    ? ` (its work is on the branch ${branch})`
    : workspace_path
      ? ` (it worked in ${workspace_path})`
      : ""
  return `Result of the parent card ${id}${where}:\n${clip(result ?? "", PARENT_RESULT_CHARS)}`
}

export const attemptOf = (board: Board, { card, run }: Claim): Attempt => {
  const { id, assignee, workspace, verify, max_runtime_seconds, branch } = card
  const lastFailure =
    card.failures > 0 ? board.runs(id).findLast(({ report }) => report?.outcome === "failed")?.report : undefined
  const query = [
    card.title,
    card.body,
    ...card.parents.map((parent) => handOverOf(board.card(parent))),
    ...board.comments(id).map(({ body }) => `Comment on this card:\n${body}`),
    lastFailure && `An earlier attempt failed, and may have left work behind: ${lastFailure.text}`,
  ]
  return {
    id,
    run: run.id,
    query: query.filter(Boolean).join("\n\n"),
    assignee,
    workspace,
    verify,
    max_runtime_seconds,
    branch,
  }
}
