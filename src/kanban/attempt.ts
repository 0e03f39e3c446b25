import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { clip } from "../domain/text.ts"
import type { Board } from "./board.ts"
import { type AttemptReport, Card } from "./card.ts"
import type { Claim } from "./claims.ts"
import { repositoryOf } from "./place.ts"
import type { Budget } from "./spend.ts"

/** It may come over the network, and it names folders. */
const CardId = Schema.String.pipe(Schema.pattern(/^t_[0-9a-f]+$/))

/** All that a host needs to make one attempt at a card. */
export const Attempt = Schema.Struct({
  id: CardId,
  run: Schema.Int,
  board: Schema.String,
  query: Schema.String,
  /** The cards whose work it starts from. */
  parents: Schema.Array(Schema.Struct({ id: CardId, branch: Schema.String, ...Card.pick("title", "start").fields })),
  /** What the dispatcher's budget counts, if it has one. */
  budget: Schema.Literal("none", "tokens", "cost"),
  ...Card.pick("title", "assignee", "workspace", "verify", "set", "max_runtime_seconds").fields,
  ...Card.pick("branch", "base", "start", "is_behind").fields,
})
export type Attempt = typeof Attempt.Type

/** How whoever asks for an attempt follows and steers it. */
export interface AttemptControl {
  /** Run when a host is about to begin. It waits for as long as the attempt may not. */
  readonly begin: Effect.Effect<void>
  /** Once this completes, the attempt is ended. */
  readonly stop: Effect.Effect<void>
  /** The file for the worker's stream. */
  readonly log: string
}

/** Where attempts run. */
export interface Executor {
  readonly name: string
  /** Whether they run on other hosts. They then outlive their dispatcher, and one that is declined is offered again. */
  readonly isRemote: boolean
  /** Always ends in a report. */
  readonly execute: (attempt: Attempt, control: AttemptControl) => Effect.Effect<AttemptReport>
}

const RESULT_CHARS = 50_000

const handOverOf = ({ id, result, branch, workspace_path }: Card): string => {
  const where = branch
    ? ` (its work is on the branch ${branch})`
    : workspace_path
      ? ` (it worked in ${workspace_path})`
      : ""
  return `Result of the parent card ${id}${where}:\n${clip(result ?? "", RESULT_CHARS)}`
}

/** Its nearest ancestors with work in its repository, looking past those that have none, such as a review. */
export const parentsInRepository = (board: Board, card: Card): Array<Card> => {
  const repository = repositoryOf(card.workspace)
  const found: Array<Card> = []
  const queue = new Set(repository === undefined ? [] : card.parents)
  for (const id of queue) {
    const parent = board.card(id)
    if (parent.branch !== null && repositoryOf(parent.workspace) === repository) found.push(parent)
    else for (const grandparent of parent.parents) queue.add(grandparent)
  }
  return found
}

const queryOf = (board: Board, card: Card): string => {
  const reports = board.runs(card.id).flatMap(({ report }) => report ?? [])
  const answer = reports.findLast(({ outcome }) => outcome === "done")
  const failure = card.failures > 0 ? reports.findLast(({ outcome }) => outcome === "failed") : undefined
  const parts = [
    card.title,
    card.body,
    ...card.parents.map((parent) => handOverOf(board.card(parent))),
    answer &&
      `This card was done once and then reopened. Go on from that work, whose result was:\n${clip(answer.text, RESULT_CHARS)}`,
    ...board.comments(card.id).map(({ body }) => `Comment on this card:\n${body}`),
    failure && `An earlier attempt failed, and may have left work behind: ${failure.text}`,
  ]
  return parts.filter(Boolean).join("\n\n")
}

export const attemptOf = (board: Board, name: string, { card, run }: Claim, budget: Budget): Attempt => {
  const { id, title, assignee, workspace, verify, set, max_runtime_seconds } = card
  const { branch, base, start, is_behind } = card
  // The branch of a card that has landed may be gone, and the base has its work.
  const isInBase = (parent: Card): boolean =>
    parent.landed !== null && parent.workspace === workspace && parent.base === (base ?? parent.base)
  return {
    ...{ id, title, assignee, workspace, verify, set, max_runtime_seconds },
    ...{ branch, base, start, is_behind },
    run: run.id,
    board: name,
    query: queryOf(board, card),
    parents: parentsInRepository(board, card).flatMap((parent) =>
      parent.branch === null || isInBase(parent)
        ? []
        : { id: parent.id, title: parent.title, branch: parent.branch, start: parent.start },
    ),
    budget: budget.usd !== undefined ? "cost" : budget.tokens !== undefined ? "tokens" : "none",
  }
}
