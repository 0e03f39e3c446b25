import * as Schema from "effect/Schema"
import { REASONS } from "./failure.ts"

export const Count = Schema.Number.pipe(
  Schema.filter((count) => Number.isInteger(count) && count >= 0, { jsonSchema: { type: "integer", minimum: 0 } }),
)

const event = <const Type extends string, Fields extends Schema.Struct.Fields>(
  identifier: string,
  type: Type,
  description: string,
  fields: Fields,
): Schema.Struct<{ type: Schema.Literal<[Type]> } & Fields & { timestamp: typeof Count }> =>
  Schema.Struct({ type: Schema.Literal(type), ...fields, timestamp: Count }).annotations({ identifier, description })

const system = { session_id: Schema.String, model: Schema.String }
const setback = { reason: Schema.String, error: Schema.String, discard_chars: Count }

const InitEvent = event("InitEvent", "system", "Always first. What isn't known is an empty string.", {
  subtype: Schema.Literal("init"),
  ...system,
  schema_version: Schema.Literal(1),
  version: Schema.String,
  provider: Schema.String,
  cwd: Schema.String,
  query: Schema.optional(Schema.String),
})

const RetryEvent = event("RetryEvent", "system", "A model call failed; written before the wait.", {
  subtype: Schema.Literal("retry"),
  ...system,
  ...setback,
  attempt: Count,
  delay_ms: Count,
})

const FallbackEvent = event("FallbackEvent", "system", "Another provider takes over for the rest of the run.", {
  subtype: Schema.Literal("fallback"),
  ...system,
  ...setback,
  provider: Schema.String,
})

const CompactionEvent = event("CompactionEvent", "system", "Older steps were replaced by a summary.", {
  subtype: Schema.Literal("compaction"),
  ...system,
})

const TextEvent = event("TextEvent", "text", "Reply text, as it arrives.", { text: Schema.String })

const ToolUseEvent = event("ToolUseEvent", "tool_use", "A tool is about to run.", {
  name: Schema.String,
  tool_call_id: Schema.String,
  parent_tool_call_id: Schema.optional(Schema.String),
  input: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
})

const ToolResultEvent = event("ToolResultEvent", "tool_result", "Follows every tool_use, even when interrupted.", {
  name: Schema.String,
  tool_call_id: Schema.String,
  parent_tool_call_id: Schema.optional(Schema.String),
  output: Schema.String,
  truncated: Schema.Boolean,
  duration_ms: Count,
  is_error: Schema.Boolean,
})

const Tokens = Schema.Struct({
  input: Count,
  output: Count,
  total: Count,
  cache_read: Count,
  cache_write: Count,
})

/** A `--verify` command's exit statuses, `null` where it didn't run, and how many answers it judged. */
const Check = Schema.Struct({
  command: Schema.String,
  before: Schema.NullOr(Count),
  after: Schema.NullOr(Count),
  attempts: Count,
})

export const ResultEvent = event("ResultEvent", "result", "Always last, exactly once.", {
  session_id: Schema.String,
  exit_code: Schema.Literal(0, 1, 75, 130),
  text: Schema.String,
  tokens: Tokens,
  duration_ms: Count,
  turns: Count,
  denials: Schema.Array(Schema.Struct({ tool_call_id: Schema.String, rule: Schema.String })),
  error: Schema.optional(Schema.String),
  failure: Schema.optional(
    Schema.Struct({
      type: Schema.Literal("Interrupted", "RateLimited", "Partial", "BudgetExceeded", "InitFailed"),
      reason: Schema.Literal(...new Set(Object.values(REASONS).flat())),
      retryable: Schema.Boolean,
      retry_after_ms: Schema.optional(Count),
    }),
  ),
  cost_usd: Schema.optional(Schema.Number),
  structured: Schema.optional(Schema.Unknown),
  replayed: Schema.optional(Schema.Literal(true)),
  changed_files: Schema.optional(Schema.Array(Schema.String)),
  diff: Schema.optional(Schema.String),
  checks: Schema.optional(Schema.Array(Check)),
  changed_tests: Schema.optional(Schema.Array(Schema.String)),
  worktree: Schema.optional(Schema.Struct({ path: Schema.String, branch: Schema.String, base: Schema.String })),
})
export type ResultEvent = typeof ResultEvent.Type
export type Result = Omit<ResultEvent, "type" | "timestamp">

/** One line of `--format stream-json`. */
export const StreamEvent = Schema.Union(
  InitEvent,
  RetryEvent,
  FallbackEvent,
  CompactionEvent,
  TextEvent,
  ToolUseEvent,
  ToolResultEvent,
  ResultEvent,
).annotations({ identifier: "StreamEvent" })
export type StreamEvent = typeof StreamEvent.Type
