import * as Schema from "effect/Schema"
import { freeItemsOf, itemsOf, namesOf } from "./lists.ts"

// Every scalar is also accepted as a string, because `--set` and `${VAR}` give nothing else.

const Text = Schema.Union(
  Schema.String,
  Schema.transform(Schema.Number, Schema.String, { decode: String, encode: Number }),
).annotations({ identifier: "text" })

/** A schema that reads what `tidy` makes of the input. */
const tidied = <A, I>(schema: Schema.Schema<A, I>, tidy: (value: unknown) => unknown): Schema.Schema<A, unknown> =>
  Schema.transform(Schema.Unknown, schema, { strict: false, decode: tidy, encode: (value) => value })

const AnyNumber = Schema.Union(Schema.Number, Schema.NumberFromString)
const numberWhere = (identifier: string, holds: (value: number) => boolean): Schema.Schema<number, number | string> =>
  AnyNumber.pipe(Schema.filter((value) => Number.isFinite(value) && holds(value))).annotations({ identifier })

const Positive = numberWhere("a number above 0", (value) => value > 0)
const NonNegative = numberWhere("a number, 0 or more", (value) => value >= 0)
const Count = numberWhere("a whole number, 0 or more", (value) => Number.isInteger(value) && value >= 0)

const TRUE = /^(true|yes|on|1)$/i
export const isTruthy = (text: string | undefined): boolean => TRUE.test(text ?? "")

const Flag = tidied(Schema.Boolean.annotations({ identifier: "true or false" }), (value) =>
  TRUE.test(String(value)) ? true : /^(false|no|off|0)$/i.test(String(value)) ? false : value,
)

const TextList = Schema.Array(Text).annotations({ identifier: "a list" })

/** A list, or names with commas between them. */
const Names = tidied(TextList, namesOf)
/** A list, or its only item. */
const Texts = tidied(TextList, itemsOf)
/** The same, where an item may well begin with `[` or `-`: a command, or a sentence. */
const FreeTexts = tidied(TextList.annotations({ identifier: "text in quotes, or a list" }), freeItemsOf)

/** One of these words, in any letter case. To YAML 1.1 a bare `off` is false, and that stands for the first word. */
const oneOf = <const Words extends readonly [string, ...Array<string>]>(
  ...words: Words
): Schema.Schema<Words[number], unknown> =>
  tidied(Schema.Literal(...words).annotations({ identifier: `one of ${words.join(", ")}` }), (value) => {
    const word = String(value).trim().toLowerCase()
    return /^(false|off|no|disabled)$/.test(word) ? words[0] : word
  })

const TextMap = Schema.Record({
  key: Schema.String,
  value: Schema.Union(Text, Schema.transform(Schema.Boolean, Schema.String, { decode: String, encode: isTruthy })),
})

/** A map whose keys may all be left out. It is built when first used, as most configs have few sections. */
const section = <Fields extends Schema.Struct.Fields>(
  fields: () => Fields,
): Schema.Schema<
  Partial<Schema.Struct.Type<Fields>>,
  Partial<Schema.Struct.Encoded<Fields>>,
  Schema.Struct.Context<Fields>
> => Schema.suspend(() => Schema.partialWith(Schema.Struct(fields()), { exact: true }))

const TurnLimit = Schema.transform(
  Schema.Union(Count, Schema.Literal(-1, Infinity, "-1", "none", "unlimited", "inf")).annotations({
    identifier: "a whole number, or unlimited",
  }),
  Schema.Number,
  { decode: (limit) => (typeof limit === "number" && limit > 0 ? limit : Infinity), encode: (limit) => limit },
)

const ApiMode = Schema.Literal("chat_completions", "anthropic_messages", "codex_responses")
export type ApiMode = typeof ApiMode.Type

const Effort = oneOf("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
export type Effort = typeof Effort.Type

/** One shape for `model`, `providers.*`, `custom_providers[]` and `fallback_providers[]`, under all upstream's names. */
const ModelEntry = section(() => ({
  provider: Text,
  name: Text,
  default: Text,
  model: Text,
  default_model: Text,
  base_url: Text,
  url: Text,
  api: Text,
  api_mode: Text,
  transport: Text,
  api_key: Text,
  key_env: Text,
  api_key_env: Text,
  context_length: Count,
  max_tokens: Count,
  extra_headers: TextMap,
  default_headers: TextMap,
  extra_body: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  pricing: Schema.Struct({
    input: NonNegative,
    output: NonNegative,
    cache_read: Schema.optional(NonNegative),
    cache_write: Schema.optional(NonNegative),
  }),
}))
export type ModelEntry = typeof ModelEntry.Type

const McpServer = section(() => ({
  command: Text,
  args: Texts,
  cwd: Text,
  env: TextMap,
  url: Text,
  headers: TextMap,
  transport: Text,
  enabled: Flag,
  required: Flag,
  timeout: Positive,
  connect_timeout: Positive,
  tools: section(() => ({ include: Names, exclude: Names })),
}))
export type McpServer = typeof McpServer.Type

export const isApiMode: (value: unknown) => value is ApiMode = Schema.is(ApiMode)

/** The keys of `config.yaml` that we use. Any other key is left alone. */
export const Config = section(() => ({
  model: ModelEntry,
  providers: Schema.Record({ key: Schema.String, value: ModelEntry }),
  custom_providers: Schema.Array(ModelEntry),
  fallback_providers: Schema.Array(ModelEntry),
  fallback_model: Schema.suspend(() => Schema.ArrayEnsure(ModelEntry)),
  agent: section(() => ({
    max_turns: TurnLimit,
    run_budget_seconds: Positive,
    token_budget: Positive,
    cost_budget: Positive,
    api_max_retries: Count,
    stall_timeout_seconds: Positive,
    reasoning_effort: Effort,
    disabled_toolsets: Names,
    system_prompt: Text,
    verify: FreeTexts,
    verify_first: Flag,
    protect: Texts,
    allow_test_changes: Flag,
    require_change: Flag,
    judge: FreeTexts,
    judge_model: Text,
    output_schema: Text,
    fail_on_denial: Flag,
    tempfail: Flag,
  })),
  toolsets: Names,
  platform_toolsets: section(() => ({ cli: Names })),
  terminal: section(() => ({ backend: Text, timeout: Positive, env_passthrough: Names })),
  sandbox: section(() => ({
    mode: oneOf("off", "read-only", "workspace-write"),
    network: Flag,
    writable: Texts,
  })),
  approvals: section(() => ({
    mode: Schema.Literal("smart", "manual", "off", false),
    single_query_mode: Schema.Literal("deny", "approve"),
    deny: Texts,
  })),
  command_allowlist: Texts,
  skills: section(() => ({ auto_load: Names, external_dirs: Texts, disabled: Names })),
  memory: section(() => ({
    memory_enabled: Flag,
    user_profile_enabled: Flag,
    memory_char_limit: Count,
    user_char_limit: Count,
  })),
  context_file_max_chars: Count,
  compression: section(() => ({ enabled: Flag })),
  checkpoints: section(() => ({ enabled: Flag, max_total_size_mb: NonNegative, max_file_size_mb: NonNegative })),
  worktree: Flag,
  worktree_root: Text,
  hooks: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  hooks_auto_accept: Flag,
  delegation: section(() => ({ model: Text, provider: Text, max_concurrent_children: Positive })),
  web: section(() => ({ allow_private: Flag })),
  mcp_servers: Schema.Record({ key: Schema.String, value: McpServer }),
  kanban: section(() => ({ failure_limit: Count, patience_seconds: Positive })),
}))
export type Config = typeof Config.Type

export const isSandboxed = ({ sandbox }: Config): boolean => (sandbox?.mode ?? "off") !== "off"
