import * as Schema from "effect/Schema"
import { AssistantMessage, ToolMessage, UserMessage } from "../../domain/message.ts"

const at = Schema.Number

export const StartEntry = Schema.Struct({
  type: Schema.Literal("start"),
  version: Schema.Number,
  at,
  /** The lease of whoever writes this file. */
  owner: Schema.String,
  title: Schema.String,
  source: Schema.String,
  model: Schema.String,
  provider: Schema.String,
  /** The folder that the run was started for; with `worktree`, the work itself happened there. */
  folder: Schema.String,
  worktree: Schema.optional(Schema.Boolean),
})
export type StartEntry = typeof StartEntry.Type

export const MessageEntry = Schema.Struct({
  type: Schema.Literal("message"),
  at,
  message: Schema.Union(UserMessage, AssistantMessage, ToolMessage),
  /** The file beside the record that holds a tool's whole output. */
  output_file: Schema.optional(Schema.String),
  denial: Schema.optional(Schema.String),
})
export type MessageEntry = typeof MessageEntry.Type

/** A message of a sub-agent, which is no part of the session's own history. */
const DelegatedEntry = Schema.Struct({
  ...MessageEntry.fields,
  type: Schema.Literal("delegated"),
  agent: Schema.String,
})

const CompactionEntry = Schema.Struct({
  type: Schema.Literal("compaction"),
  at,
  summary: Schema.String,
  kept: Schema.Int,
})

export const EndEntry = Schema.Struct({
  type: Schema.Literal("end"),
  at,
  exit_code: Schema.Int,
  reason: Schema.optional(Schema.String),
  error: Schema.optional(Schema.String),
  tokens: Schema.Record({ key: Schema.String, value: Schema.Number }),
  cost_usd: Schema.optional(Schema.Number),
})
export type EndEntry = typeof EndEntry.Type

/** One line of a session record. */
export const Entry = Schema.Union(StartEntry, MessageEntry, DelegatedEntry, CompactionEntry, EndEntry)
export type Entry = typeof Entry.Type
