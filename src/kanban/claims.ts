import * as Schema from "effect/Schema"
import { toJson } from "../domain/json.ts"
import type { Home } from "../host/home.ts"
import { isAlive } from "../host/owner.ts"
import { type Board, Run } from "./board.ts"
import { type AttemptReport, Card } from "./card.ts"
import { cooldownAfter, profileOf } from "./cooldown.ts"
import type { Database } from "./database.ts"
import { rootOf } from "./paths.ts"
import { addSpend, charged } from "./spend.ts"

/** Cards that agree in this ask the same of a host: the profile, the settings and the kind of workspace. */
const NEEDS = "profile || (cards.doc -> 'set') || substr(cards.doc ->> 'workspace', 1, 3)"

/** The best of each profile's first card. It jumps from profile to profile, so the cards of a skipped one cost nothing. */
const NEXT_IN_LINE = `
  WITH RECURSIVE profiles(name) AS (
    SELECT min(profile) FROM cards WHERE status = 'ready'
    UNION ALL
    SELECT (SELECT min(profile) FROM cards WHERE status = 'ready' AND profile > name) FROM profiles WHERE name NOT NULL)
  SELECT json_object('card', json(doc), 'needs', ${NEEDS}) FROM profiles CROSS JOIN cards
  WHERE name NOT IN (SELECT value FROM json_each(?)) AND seq = (
    SELECT seq FROM cards
    WHERE status = 'ready' AND profile = name
      AND doc ->> 'current_run' IS NULL AND ${NEEDS} NOT IN (SELECT value FROM json_each(?))
    ORDER BY priority DESC, seq LIMIT 1)
  ORDER BY priority DESC, seq LIMIT 1`

const Claim = Schema.Struct({ card: Card, run: Run, needs: Schema.String })
export type Claim = typeof Claim.Type

const Candidate = Claim.omit("run")

/** The cards that a dispatcher leaves alone. */
export interface Skipped {
  readonly profiles: ReadonlyArray<string>
  readonly needs: ReadonlyArray<string>
}

/** The runs that hold the board's cards. Methods throw. */
export class Claims {
  constructor(
    private readonly db: Database,
    private readonly board: Board,
    private readonly home: Home,
  ) {}

  all(): Array<Claim> {
    const sql = `SELECT json_object('card', json(cards.doc), 'run', json_set(runs.doc, '$.id', runs.id), 'needs', ${NEEDS})
                 FROM cards CROSS JOIN runs ON runs.id = cards.doc ->> 'current_run'
                 WHERE cards.doc ->> 'current_run' IS NOT NULL`
    return this.db.select(Claim, sql)
  }

  /** The card that is next in line, cooldowns aside. */
  next({ profiles, needs }: Skipped): typeof Candidate.Type | undefined {
    return this.db.select(Candidate, NEXT_IN_LINE, toJson(profiles), toJson(needs))[0]
  }

  /** Takes the next ready card that is neither cooling down nor skipped. */
  take(by: Pick<Run, "owner" | "executor">, skipped: Skipped, now: number): Claim | undefined {
    return this.db.transaction(() => {
      const cooling = this.board.cooldowns().flatMap(({ profile, until }) => (until > now ? profile : []))
      const next = this.next({ ...skipped, profiles: [...skipped.profiles, ...cooling] })
      if (!next) return undefined
      const started = { ...by, started_at: now }
      const id = this.db.run("INSERT INTO runs (card, doc) VALUES (?, ?)", next.card.id, toJson(started))
      const card = this.board.apply(next.card, { _tag: "Claimed", run: id })
      return card && { ...next, card, run: { id, ...started } }
    })
  }

  begin({ card, run }: Claim): Card | undefined {
    return this.db.transaction(() => this.board.apply(this.board.card(card.id), { _tag: "Begun", run: run.id }))
  }

  /** The claims of dispatchers that have died. Their cards no longer show as running. */
  orphans(): Array<Claim> {
    const find = (): Array<Claim> => this.all().filter(({ run }) => !isAlive(rootOf(this.home), run.owner))
    if (find().length === 0) return []
    return this.db.transaction(() => {
      const found = find()
      for (const { card, run } of found) this.board.apply(card, { _tag: "Orphaned", run: run.id })
      return found
    })
  }

  /** Takes over an orphan. False if another dispatcher was quicker. */
  adopt({ card, run }: Claim, owner: string): boolean {
    return this.db.transaction(() => {
      const isStillOrphaned =
        this.board.card(card.id).current_run === run.id && this.board.runs(card.id).at(-1)?.owner === run.owner
      if (isStillOrphaned) this.board.patchRun(run.id, { owner })
      return isStillOrphaned
    })
  }

  /** Fenced: unless the run still holds the card, it gives `undefined`, and records only what was spent. */
  finish({ card: { id }, run }: Claim, report: AttemptReport, failureLimit: number, now: number): Card | undefined {
    return this.db.transaction(() => {
      const stored = this.board.card(id)
      const isHeld = stored.current_run === run.id
      const earlier = isHeld ? undefined : this.board.runs(id).find((each) => each.id === run.id)?.report
      const isUnpaid = report.outcome !== "declined" && earlier?.tokens === undefined
      if (report.outcome === "declined") this.db.run("DELETE FROM runs WHERE id = ?", run.id)
      if (isUnpaid) {
        this.board.patchRun(run.id, { ended_at: now, report: { ...report, ...earlier } })
        this.db.run("UPDATE spend SET doc = ?", toJson(addSpend(this.board.spend(), report)))
      }
      const paid = isUnpaid ? charged(stored, report) : stored
      const card = this.board.apply(paid, { _tag: "Reported", run: run.id, report, failureLimit })
      if (!card) return void this.board.save(paid)
      this.updateCooldown(profileOf(card), report, now)
      if (card.status === "done") this.board.tellChildren(id)
      return this.board.heedParents(card)
    })
  }

  private updateCooldown(profile: string, report: AttemptReport, now: number): void {
    const last = this.board.cooldowns().find((each) => each.profile === profile)
    const next = cooldownAfter(profile, last, report, now)
    if (next) this.db.run("REPLACE INTO cooldowns VALUES (?, ?)", profile, toJson(next))
    else if (last) this.db.run("DELETE FROM cooldowns WHERE profile = ?", profile)
  }
}
