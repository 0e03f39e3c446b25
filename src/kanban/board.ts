import * as Schema from "effect/Schema"
import { Refused } from "../domain/errors.ts"
import { toJson } from "../domain/json.ts"
import { randomHex } from "../domain/random.ts"
import { AttemptReport, advance, Card, type CardEvent, type ChangeByHand, freshCard, type NewCard } from "./card.ts"
import { Cooldown } from "./cooldown.ts"
import type { Database } from "./database.ts"
import { Spend } from "./spend.ts"

export const Run = Schema.Struct({
  id: Schema.Number,
  /** The dispatcher that answers for it. */
  owner: Schema.String,
  executor: Schema.String,
  started_at: Schema.Number,
  ended_at: Schema.optional(Schema.Number),
  report: Schema.optional(AttemptReport),
})
export type Run = typeof Run.Type

const Comment = Schema.Struct({ body: Schema.String, created_at: Schema.Number })
export type Comment = typeof Comment.Type

const Count = Schema.Struct({ status: Card.fields.status, cards: Schema.Number })

export type Census = Readonly<Record<Card["status"], number>>

/** One of several cards that are made together. Those after it may name its `key` among their parents. */
export interface KeyedCard {
  readonly key?: string | undefined
  readonly fields: NewCard
}

/** The stored board. Every change to a card's status is `advance`, inside a transaction. Methods throw. */
export class Board {
  constructor(private readonly db: Database) {}

  /** Several reads that no other process's change comes between. */
  atOneMoment<A>(read: () => A): A {
    return this.db.transaction(read)
  }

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

  /** How many cards are in each status, at one moment. */
  census(): Census {
    const sql = "SELECT json_object('status', status, 'cards', count(*)) FROM cards GROUP BY status"
    const counts = this.db.select(Count, sql).map(({ status, cards }) => [status, cards] as const)
    return { todo: 0, ready: 0, running: 0, blocked: 0, done: 0, archived: 0, ...Object.fromEntries(counts) }
  }

  spend(): Spend {
    const [spend] = this.db.select(Spend, "SELECT doc FROM spend")
    if (!spend) throw new Error("it has lost its record of spending")
    return spend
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

  /** All or none. In place of a card whose idempotency key is taken, gives the card that has it. */
  create(cards: ReadonlyArray<KeyedCard>, now: number): Array<Card> {
    const ids = new Map<string | undefined, string>()
    return this.db.transaction(() =>
      cards.map(({ key, fields }) => {
        const parents = [...new Set(fields.parents.map((parent) => ids.get(parent) ?? parent))]
        const card = this.withKey(fields.idempotency_key) ?? this.insert({ ...fields, parents }, now)
        ids.set(key, card.id)
        return card
      }),
    )
  }

  comment(id: string, body: string, now: number): void {
    const comment: Comment = { body, created_at: now }
    this.db.run("INSERT INTO comments VALUES (?, ?)", this.card(id).id, toJson(comment))
  }

  /** All or none. It takes a card from its run, whose report will then count only as spending. */
  change(ids: ReadonlyArray<string>, event: ChangeByHand, now: number): Array<Card> {
    const changeOne = (id: string): Card => {
      const card = this.card(id)
      const next = this.apply(card, event)
      if (!next)
        throw new Refused({ message: `The card ${id} is ${card.status}, so it can't be ${event._tag.toLowerCase()}.` })
      if (card.current_run !== null)
        this.patchRun(card.current_run, {
          ended_at: now,
          report: { outcome: "stopped", text: `The card was ${next.status}.` },
        })
      if (event._tag === "Reopened") this.comment(id, event.reason, now)
      this.tellChildren(id)
      return this.heedParents(next)
    }
    return this.db.transaction(() => [...new Set(ids)].map(changeOne))
  }

  apply(card: Card, event: CardEvent): Card | undefined {
    const next = advance(card, event)
    return next && this.save(next)
  }

  save(card: Card): Card {
    this.db.run("UPDATE cards SET doc = ? WHERE id = ?", toJson(card), card.id)
    return card
  }

  /** A parent that was archived after it was done still counts. */
  heedParents(card: Card): Card {
    // The last parent is the likeliest to be unfinished.
    const areDone = card.parents.toReversed().every((parent) => this.card(parent).result !== null)
    return this.apply(card, { _tag: "ParentsChanged", areDone }) ?? card
  }

  tellChildren(parent: string): void {
    const sql = "SELECT doc FROM links CROSS JOIN cards ON id = child WHERE parent = ? AND status IN ('todo', 'ready')"
    for (const child of this.db.select(Card, sql, parent)) this.heedParents(child)
  }

  patchRun(id: number, fields: Partial<Run>): void {
    this.db.run("UPDATE runs SET doc = json_patch(doc, ?) WHERE id = ?", toJson(fields), id)
  }

  private withKey(key: string | null): Card | undefined {
    return key === null ? undefined : this.db.select(Card, "SELECT doc FROM cards WHERE idempotency_key = ?", key)[0]
  }

  private insert(fields: NewCard, now: number): Card {
    const card = freshCard(`t_${randomHex(12)}`, fields, now)
    this.db.run("INSERT INTO cards (doc) VALUES (?)", toJson(card))
    for (const parent of card.parents) this.db.run("INSERT INTO links VALUES (?, ?)", this.card(parent).id, card.id)
    return this.heedParents(card)
  }
}
