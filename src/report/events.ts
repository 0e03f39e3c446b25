import * as Schema from "effect/Schema"

// These ask for less than `wire.ts` promises, so that upstream's streams can be read too.

const [Text, Count] = [Schema.optional(Schema.String), Schema.optional(Schema.Number)]
const Paths = Schema.optional(Schema.Array(Schema.String))
const Status = Schema.NullOr(Schema.Number)

const Result = Schema.Struct({
  exit_code: Schema.Int.pipe(Schema.between(0, 255)),
  text: Schema.optional(Schema.NullOr(Schema.String)),
  error: Schema.optional(Schema.NullOr(Schema.String)),
  tokens: Schema.optional(
    Schema.Struct({ input: Count, output: Count, total: Count, cache_read: Count, cache_write: Count }),
  ),
  duration_ms: Count,
  turns: Count,
  cost_usd: Count,
  failure: Schema.optional(Schema.Struct({ type: Schema.String, reason: Schema.String })),
  denials: Schema.optional(Schema.Array(Schema.Struct({ rule: Schema.String, tool_call_id: Text }))),
  checks: Schema.optional(
    Schema.Array(Schema.Struct({ command: Schema.String, before: Status, after: Status, attempts: Schema.Number })),
  ),
  changed_files: Paths,
  changed_tests: Paths,
  diff: Text,
  structured: Schema.optional(Schema.Unknown),
  worktree: Schema.optional(Schema.Struct({ branch: Schema.String, path: Text })),
  replayed: Schema.optional(Schema.Boolean),
})
export type ReportedResult = typeof Result.Type
export const isResult = Schema.is(Result)

export const isSystem = Schema.is(
  Schema.Struct({ subtype: Schema.String, model: Text, session_id: Text, query: Text, cwd: Text, error: Text }),
)

const ToolEvent = Schema.Struct({
  name: Schema.String,
  tool_call_id: Text,
  parent_tool_call_id: Text,
  input: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
  output: Text,
  duration_ms: Count,
  is_error: Schema.optional(Schema.Boolean),
})
export type ToolEvent = typeof ToolEvent.Type
export const isTool = Schema.is(ToolEvent)
