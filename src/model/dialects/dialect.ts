import * as Schema from "effect/Schema"
import type { Endpoint } from "../../config/endpoint.ts"
import { inputOf } from "../../domain/history.ts"
import type { AssistantMessage, Image, ToolCall, ToolMessage, UserMessage } from "../../domain/message.ts"
import type { Usage } from "../../domain/usage.ts"
import type { Draft } from "../draft.ts"
import type { ProviderEffort } from "../effort.ts"
import type { Prompt } from "../model.ts"

export interface ModelCall {
  readonly endpoint: Endpoint
  readonly effort: ProviderEffort | undefined
  readonly prompt: Prompt
}

/** What comes between two replies: tool results, then whatever the user or the harness said. */
export type Inputs = ReadonlyArray<ToolMessage | UserMessage>

export interface Reader {
  /** Takes one event of a stream; `false` if it is of a known kind but can't be understood. */
  readonly event: (json: unknown) => boolean
  /** Takes a reply that was not streamed. */
  readonly whole: (json: unknown) => boolean
  /** What the provider wants back with this reply, if anything. */
  readonly reasoning: () => unknown
}

/** A wire format, and nothing else: SSE, failures, retries and limits are shared. */
export interface Dialect {
  readonly path: (base: string) => string
  readonly headers: (endpoint: Endpoint) => Readonly<Record<string, string>>
  /** The request's fields, but for the list of messages. */
  readonly fields: (call: ModelCall) => object
  readonly listName: "messages" | "input"
  /** What opens the list. */
  readonly opening: (call: ModelCall) => ReadonlyArray<object>
  /** `reasoning` is this dialect's own data, given only if the same provider made it. */
  readonly reply: (message: AssistantMessage, reasoning: unknown, call: ModelCall) => ReadonlyArray<object>
  readonly inputs: (messages: Inputs, isCacheMarked: boolean, call: ModelCall) => ReadonlyArray<object>
  readonly reader: (draft: Draft) => Reader
}

/** Providers send `null` and leave fields out interchangeably. */
export const maybe = <S extends Schema.Schema.All>(schema: S): Schema.optional<Schema.NullOr<S>> =>
  Schema.optional(Schema.NullOr(schema))

export const MaybeText = maybe(Schema.String)
export const MaybeCount = maybe(Schema.Number)

export const tokenCount = (count: number | null | undefined): number =>
  Math.min(Math.max(0, Math.round(count ?? 0)), 2 ** 32)

/** For the dialects whose prompt count includes the cached tokens. */
export const usageWithin = (
  counts: Readonly<Record<"prompt" | "output" | "read" | "write", number | null | undefined>>,
): Usage => {
  const [cache_read, cache_write] = [tokenCount(counts.read), tokenCount(counts.write)]
  const input = tokenCount(tokenCount(counts.prompt) - cache_read - cache_write)
  return { input, output: tokenCount(counts.output), cache_read, cache_write }
}

export const bearer = ({ key, quirks }: Endpoint): Record<string, string> => {
  if (key === undefined) return {}
  return quirks.keyHeader ? { [quirks.keyHeader]: key } : { authorization: `Bearer ${key}` }
}

export const dataUrl = (image: Image): string => `data:${image.mediaType};base64,${image.base64}`

/** Servers refuse a whole history for one malformed call in it. */
export const safeArguments = (call: ToolCall): string => (inputOf(call) ? call.arguments : "{}")
export const safeName = (call: ToolCall): string => call.name.replace(/[^\w-]/g, "_").slice(0, 64)

/** Thinking counts against the cap, and every current Claude model takes this much. */
export const CLAUDE_MAX_TOKENS = 64_000

export const isClaude = (endpoint: Endpoint): boolean => /claude/i.test(endpoint.model)

/** Models before 4.6 take a token budget for thinking; later ones refuse it. */
export const takesThinkingBudget = ({ model }: Endpoint): boolean =>
  /claude-(3|(opus|sonnet|haiku)-4([-.][015](?!\d)|-\d{8}|$))/.test(model)

/** A reply's parts in their order, and a part for each call that they lack, which the model wrote as text. */
export const withAllCalls = <Part extends { readonly type: string }>(
  parts: ReadonlyArray<Part>,
  { calls }: AssistantMessage,
  call: Part,
): Array<Part> => [...parts, ...calls.slice(parts.filter(({ type }) => type === call.type).length).map(() => call)]
