import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type AttemptReport, Card } from "./card.ts"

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
  /** Opened to end the attempt. */
  readonly stop: Effect.Latch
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
