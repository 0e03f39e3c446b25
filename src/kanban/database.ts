import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import Libsql from "libsql"
import { Refused } from "../domain/errors.ts"
import { messageOf } from "../domain/failure.ts"
import { randomHex } from "../domain/random.ts"
import { makePrivateFolder } from "../host/files.ts"

type Parameter = string | number

/** Synchronous, like SQLite itself. Its methods throw. */
export interface Database {
  /** Runs a query whose one column is JSON. */
  readonly select: <A, I>(schema: Schema.Schema<A, I>, sql: string, ...parameters: Array<Parameter>) => Array<A>
  /** Gives the id of the row that it inserted. */
  readonly run: (sql: string, ...parameters: Array<Parameter>) => number
  /** Holds the write lock from the start, so that what `work` read is still true when it writes. One may be inside another. */
  readonly transaction: <A>(work: () => A) => A
}

/** The schema's version is the number of these that have run. Rows are JSON, with columns derived for the indexes. */
const MIGRATIONS = [
  `CREATE TABLE cards (
     seq INTEGER PRIMARY KEY, doc TEXT NOT NULL,
     id TEXT AS (doc ->> 'id') STORED UNIQUE,
     status TEXT AS (doc ->> 'status') STORED,
     priority INTEGER AS (doc ->> 'priority') STORED,
     profile TEXT AS (coalesce(doc ->> 'assignee', 'default')) STORED,
     idempotency_key TEXT AS (doc ->> 'idempotency_key') STORED UNIQUE);
   CREATE INDEX cards_in_order ON cards (status, priority DESC, seq, profile);
   CREATE TABLE links (parent TEXT NOT NULL, child TEXT NOT NULL, PRIMARY KEY (parent, child));
   CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, card TEXT NOT NULL, doc TEXT NOT NULL);
   CREATE INDEX runs_of_card ON runs (card);
   CREATE TABLE comments (card TEXT NOT NULL, doc TEXT NOT NULL);
   CREATE INDEX comments_of_card ON comments (card);
   CREATE TABLE cooldowns (profile TEXT PRIMARY KEY, doc TEXT NOT NULL);
   CREATE TABLE board (id TEXT NOT NULL);`,

  `UPDATE cards SET doc = json_insert(doc,
     '$.base', NULL, '$.set', json('[]'), '$.losses', 0, '$.start', NULL,
     '$.is_behind', json('false'), '$.landed', NULL,
     '$.tokens', (SELECT coalesce(sum(runs.doc ->> '$.report.tokens'), 0) FROM runs WHERE card = cards.id));
   UPDATE cards SET doc = json_insert(doc, '$.cost_usd', iif(doc ->> 'tokens' > 0, NULL, 0));
   DROP INDEX cards_in_order;
   CREATE INDEX cards_in_line ON cards (status, profile, priority DESC, seq);
   CREATE INDEX cards_claimed ON cards (doc ->> 'current_run') WHERE doc ->> 'current_run' IS NOT NULL;
   CREATE TABLE spend (doc TEXT NOT NULL);
   INSERT INTO spend SELECT json_object(
     'tokens', coalesce(sum(doc ->> '$.report.tokens'), 0), 'priced_usd', 0,
     'unpriced_runs', count(*) FILTER (WHERE doc ->> '$.report.tokens' > 0), 'unreported_runs', 0) FROM runs;`,
]

const BUSY_MS = 30_000

export const onBoard = <A>(operation: () => A): Effect.Effect<A, Refused> =>
  Effect.try({
    try: operation,
    catch: (error) =>
      error instanceof Refused ? error : new Refused({ message: `The board failed: ${messageOf(error)}.` }),
  })

const wrap = (sqlite: Libsql.Database): Database => {
  const statements = new Map<string, Libsql.Statement<[Array<Parameter>]>>()
  const prepared = (sql: string): Libsql.Statement<[Array<Parameter>]> => {
    const statement = statements.get(sql) ?? sqlite.prepare<[Array<Parameter>]>(sql)
    statements.set(sql, statement)
    return statement
  }
  const oneText = Schema.validateSync(Schema.Tuple(Schema.String))
  return {
    select: (schema, sql, ...parameters) => {
      // One value across the native boundary costs far less than a row at a time.
      const [json] = oneText(
        prepared(`WITH q(doc) AS (${sql}) SELECT '[' || coalesce(group_concat(doc), '') || ']' FROM q`)
          .raw()
          .get(parameters),
      )
      const rows: Array<unknown> = JSON.parse(json)
      const validate = Schema.validateSync(schema)
      return rows.map((row) => validate(row))
    },
    run: (sql, ...parameters) => Number(prepared(sql).run(parameters).lastInsertRowid),
    transaction: (work) => (sqlite.inTransaction ? work() : sqlite.transaction(work).immediate()),
  }
}

const migrate = (sqlite: Libsql.Database, database: Database): void => {
  const version = (): number => database.select(Schema.Number, "SELECT user_version FROM pragma_user_version")[0] ?? 0
  sqlite.exec(`PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL`)
  if (version() > MIGRATIONS.length)
    throw new Refused({ message: "The board was written by a newer hermes-headless. Upgrade to open it." })
  if (version() === MIGRATIONS.length) return
  database.transaction(() => {
    for (const migration of MIGRATIONS.slice(version())) sqlite.exec(migration)
    sqlite.exec(`PRAGMA user_version = ${MIGRATIONS.length}`)
    database.run("INSERT INTO board SELECT ? WHERE NOT EXISTS (SELECT 1 FROM board)", randomHex(16))
  })
}

export const openDatabase = Effect.fnUntraced(function* (
  folder: string,
): Effect.fn.Return<Database, Refused, Scope.Scope> {
  const sqlite = yield* Effect.acquireRelease(
    onBoard(() => new Libsql(join(makePrivateFolder(folder), "board.db"))),
    // libsql leaves the log unmerged on closing, and a copy of board.db alone would then be empty.
    (open) => Effect.ignore(onBoard(() => [open.exec("PRAGMA wal_checkpoint(PASSIVE)"), open.close()])),
  )
  const database = wrap(sqlite)
  // SQLite doesn't wait out a rival while a new file switches to WAL.
  yield* onBoard(() => migrate(sqlite, database)).pipe(
    Effect.tapError(() => Effect.sleep(20)),
    Effect.retry({ times: 50, while: ({ message }) => message.includes("locked") }),
  )
  return database
})
