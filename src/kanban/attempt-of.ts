import { clip } from "../domain/text.ts"
import type { Attempt } from "./attempt.ts"
import type { Board } from "./board.ts"
import type { Card } from "./card.ts"
import type { Claim } from "./claims.ts"
import { repositoryOf } from "./place.ts"
import type { Budget } from "./spend.ts"

// What a card, and those around it, tell the host and the worker that attempt it.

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
