import * as Schema from "effect/Schema"
import { Refused } from "../domain/errors.ts"
import { toJson } from "../domain/json.ts"
import { randomHex } from "../domain/random.ts"
import { advance, Card, type CardEvent, Report } from "./card.ts"
import { Cooldown, coolDown, profileOf } from "./cooldown.ts"
import type { Database } from "./database.ts"

const Run = Schema.Struct({
  id: Schema.Number,
  /** The dispatcher that answers for it. */
  owner: Schema.String,
  executor: Schema.String,
  started_at: Schema.Number,
  ended_at: Schema.optional(Schema.Number),
  report: Schema.optional(Report),
})
export type Run = typeof Run.Type

const Comment = Schema.Struct({ body: Schema.String, created_at: Schema.Number })
export type Comment = typeof Comment.Type

const Count = Schema.Struct({ status: Card.fields.status, profile: Schema.String, cards: Schema.Number })

export type NewCard = Pick<
  Card,
  | "title"
  | "body"
  | "assignee"
  | "priority"
  | "workspace"
  | "verify"
  | "max_runtime_seconds"
  | "idempotency_key"
  | "parents"
>

export interface Claim {
  readonly card: Card
  readonly run: Run
}

/** The stored board. Every change to a card is `advance`, inside a transaction. Methods throw. */
export class Board {
  constructor(private readonly db: Database) {}

  id(): string {
    return this.db.select(Schema.String, "SELECT json_quote(id) FROM board")[0] ?? ""
  }

  card(id: string): Card {
    const [card] = this.db.select(Card, "SELECT doc FROM cards WHERE id = ?", id)
    if (!card) throw new Refused({ message: `There is no card "${id}". See: hermes kanban list` })
    return card
  }

  cards(statuses: ReadonlyArray<Card["status"]>, limit = -1): Array<Card> {
    const sql = "SELECT doc FROM cards WHERE status IN (SELECT value FROM json_each(?)) ORDER BY seq LIMIT ?"
    return this.db.select(Card, sql, toJson(statuses), limit)
  }

  /** How many cards each profile has in each status, at one moment. */
  census(): Array<typeof Count.Type> {
    const sql =
      "SELECT json_object('status', status, 'profile', profile, 'cards', count(*)) FROM cards GROUP BY status, profile"
    return this.db.select(Count, sql)
  }

  runs(card: string): Array<Run> {
    return this.db.select(Run, "SELECT json_set(doc, '$.id', id) FROM runs WHERE card = ? ORDER BY id", card)
  }

  comments(card: string): Array<Comment> {
    return this.db.select(Comment, "SELECT doc FROM comments WHERE card = ? ORDER BY rowid", card)
  }

  cooldowns(): Array<Cooldown> {
    return this.db.select(Cooldown, "SELECT doc FROM cooldowns")
  }

  running(): Array<Claim> {
    const sql = `SELECT json_object('card', json(cards.doc), 'run', json_set(runs.doc, '$.id', runs.id))
                 FROM cards JOIN runs ON runs.id = cards.doc ->> 'current_run' WHERE status = 'running'`
    return this.db.select(Schema.Struct({ card: Card, run: Run }), sql)
  }

  /** With an idempotency key that a card already has, gives that card. */
  create(fields: NewCard, now: number): Card {
    return this.db.transaction(() => {
      const key = fields.idempotency_key
      const [existing] =
        key === null ? [] : this.db.select(Card, "SELECT doc FROM cards WHERE idempotency_key = ?", key)
      if (existing) return existing
      const blank = {
        current_run: null,
        failures: 0,
        requeues: 0,
        reason: null,
        result: null,
        workspace_path: null,
        branch: null,
      }
      const card: Card = { id: `t_${randomHex(12)}`, ...fields, created_at: now, status: "todo", ...blank }
      this.db.run("INSERT INTO cards (doc) VALUES (?)", toJson(card))
      for (const parent of card.parents) this.db.run("INSERT INTO links VALUES (?, ?)", this.card(parent).id, card.id)
      return this.promote(card)
    })
  }

  comment(id: string, body: string, now: number): void {
    this.db.run(
      "INSERT INTO comments VALUES (?, ?)",
      this.card(id).id,
      toJson({ body, created_at: now } satisfies Comment),
    )
  }

  /** A change by hand. It takes a running card from its run, whose report will then be ignored. */
  change(id: string, event: Extract<CardEvent, { _tag: "Blocked" | "Unblocked" | "Archived" }>, now: number): Card {
    return this.db.transaction(() => {
      const card = this.card(id)
      const next = this.apply(card, event)
      if (!next)
        throw new Refused({ message: `The card ${id} is ${card.status}, so it can't be ${event._tag.toLowerCase()}.` })
      if (card.current_run !== null)
        this.patchRun(card.current_run, {
          ended_at: now,
          report: { outcome: "stopped", text: `The card was ${next.status}.` },
        })
      return this.promote(next)
    })
  }

  /** Takes the next ready card of a profile that is neither cooling down nor in `skipped`. */
  claim(by: Pick<Run, "owner" | "executor">, skipped: ReadonlyArray<string>, now: number): Claim | undefined {
    return this.db.transaction(() => {
      const cooling = this.cooldowns().flatMap(({ profile, until }) => (until > now ? profile : []))
      const sql =
        "SELECT doc FROM cards WHERE status = 'ready' AND profile NOT IN (SELECT value FROM json_each(?)) ORDER BY priority DESC, seq LIMIT 1"
      const [ready] = this.db.select(Card, sql, toJson([...skipped, ...cooling]))
      if (!ready) return undefined
      const started = { ...by, started_at: now }
      const id = this.db.run("INSERT INTO runs (card, doc) VALUES (?, ?)", ready.id, toJson(started))
      const card = this.apply(ready, { _tag: "Claimed", run: id })
      return card && { card, run: { id, ...started } }
    })
  }

  /** Takes over a run whose dispatcher has died. False if another dispatcher was quicker. */
  adopt({ card, run }: Claim, owner: string): boolean {
    return this.db.transaction(() => {
      const isStillOrphaned =
        this.card(card.id).current_run === run.id && this.runs(card.id).at(-1)?.owner === run.owner
      if (isStillOrphaned) this.patchRun(run.id, { owner })
      return isStillOrphaned
    })
  }

  /** Fenced: gives `undefined`, and changes nothing, unless the run still holds the card. */
  finish({ card: { id }, run }: Claim, report: Report, failureLimit: number, now: number): Card | undefined {
    return this.db.transaction(() => {
      const card = this.apply(this.card(id), { _tag: "Reported", run: run.id, report, failureLimit })
      if (!card) return undefined
      this.patchRun(run.id, { ended_at: now, report })
      this.updateCooldown(profileOf(card), report, now)
      const children = this.db.select(
        Card,
        "SELECT doc FROM links JOIN cards ON id = child WHERE parent = ? AND status = 'todo'",
        id,
      )
      for (const child of children) this.promote(child)
      return card
    })
  }

  private updateCooldown(profile: string, report: Report, now: number): void {
    const last = this.cooldowns().find((each) => each.profile === profile)
    // Any other answer ends the streak, but a wait that the provider asked for still stands.
    const next =
      report.outcome === "requeued"
        ? coolDown(profile, last, report, now)
        : last && last.until > now
          ? { ...last, since: now, rounds: 0 }
          : undefined
    if (report.outcome === "stopped") return
    if (next) this.db.run("REPLACE INTO cooldowns VALUES (?, ?)", profile, toJson(next))
    else if (last) this.db.run("DELETE FROM cooldowns WHERE profile = ?", profile)
  }

  private apply(card: Card, event: CardEvent): Card | undefined {
    const next = advance(card, event)
    if (next) this.db.run("UPDATE cards SET doc = ? WHERE id = ?", toJson(next), card.id)
    return next
  }

  /** A parent that was archived after it was done still counts. */
  private promote(card: Card): Card {
    const isUnblocked = card.parents.every((parent) => this.card(parent).result !== null)
    return (isUnblocked && this.apply(card, { _tag: "ParentsDone" })) || card
  }

  private patchRun(id: number, fields: Partial<Run>): void {
    this.db.run("UPDATE runs SET doc = json_patch(doc, ?) WHERE id = ?", toJson(fields), id)
  }
}
