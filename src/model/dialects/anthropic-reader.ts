import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { Draft, DraftCall, Ending } from "../draft.ts"
import { MaybeCount, MaybeText, maybe, type Reader, tokenCount } from "./dialect.ts"

const Counts = Schema.Struct({
  input_tokens: MaybeCount,
  output_tokens: MaybeCount,
  cache_read_input_tokens: MaybeCount,
  cache_creation_input_tokens: MaybeCount,
})

const pieces = { text: MaybeText, thinking: MaybeText, signature: MaybeText }

const Block = Schema.Struct({
  type: Schema.String,
  ...pieces,
  data: MaybeText,
  id: MaybeText,
  name: MaybeText,
  input: Schema.optional(Schema.Unknown),
})

const stop = { stop_reason: MaybeText, stop_details: maybe(Schema.Struct({ category: MaybeText })) }

const Reply = Schema.Struct({ content: maybe(Schema.Array(Block)), ...stop, usage: maybe(Counts) })
const isReply = Schema.is(Reply)

const isEvent = Schema.is(
  Schema.Struct({
    type: MaybeText,
    index: MaybeCount,
    message: maybe(Reply),
    content_block: maybe(Block),
    delta: maybe(Schema.Struct({ ...pieces, partial_json: MaybeText, ...stop })),
    usage: maybe(Counts),
  }),
)

/** A reply's blocks in their order, which a signature covers. Each `tool_use` stands for the message's next call. */
const Layout = Schema.Array(
  Schema.Union(
    Schema.Struct({ type: Schema.Literal("thinking"), thinking: Schema.String, signature: Schema.String }),
    Schema.Struct({ type: Schema.Literal("redacted_thinking"), data: Schema.String }),
    Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }),
    Schema.Struct({ type: Schema.Literal("tool_use") }),
  ),
)
export type Layout = typeof Layout.Type
export const isLayout: (data: unknown) => data is Layout = Schema.is(Layout)

const ENDINGS = new Map<string, Ending>([
  ["end_turn", "stop"],
  ["stop_sequence", "stop"],
  ["tool_use", "tool_calls"],
  ["max_tokens", "cap"],
  ["model_context_window_exceeded", "full"],
  ["refusal", "refusal"],
])

interface OpenBlock {
  readonly type: string
  text: string
  signature: string
  readonly call: DraftCall | undefined
  hasFragments: boolean
}

const toLayout = ({ type, text, signature }: OpenBlock): Layout => {
  if (type === "thinking") return [{ type, thinking: text, signature }]
  if (type === "redacted_thinking") return [{ type, data: text }]
  if (type === "text") return [{ type, text }]
  return type === "tool_use" ? [{ type }] : []
}

export const anthropicReader = (draft: Draft): Reader => {
  const blocks: Array<OpenBlock> = []
  const byIndex = new Map<unknown, OpenBlock>()
  let stopReason: string | null | undefined

  /** Counts are running totals: each one that is given replaces the last. */
  const addCounts = (counts: typeof Counts.Type | null | undefined): void => {
    const { input, output, cache_read, cache_write } = draft.usage
    draft.usage = {
      input: tokenCount(counts?.input_tokens ?? input),
      output: tokenCount(counts?.output_tokens ?? output),
      cache_read: tokenCount(counts?.cache_read_input_tokens ?? cache_read),
      cache_write: tokenCount(counts?.cache_creation_input_tokens ?? cache_write),
    }
  }

  const addText = (block: OpenBlock | undefined, text: string): void => {
    if (block) block.text += text
    draft.addText(text)
  }

  const open = (start: typeof Block.Type, index: unknown): void => {
    const call =
      start.type === "tool_use"
        ? draft.addCall({ id: start.id ?? "", name: start.name ?? "", arguments: JSON.stringify(start.input ?? {}) })
        : undefined
    const text = draft.count(start.thinking ?? start.data)
    const block = { type: start.type, text, signature: draft.count(start.signature), call, hasFragments: false }
    draft.countPart()
    blocks.push(block)
    byIndex.set(index, block)
    draft.isBlockOpen = start.type !== "text"
    if (start.type === "text") addText(block, start.text ?? "")
  }

  const addReply = (reply: typeof Reply.Type): void => {
    reply.content?.forEach(open)
    addCounts(reply.usage)
    stopReason = reply.stop_reason
    draft.refusalCategory = reply.stop_details?.category ?? undefined
  }

  const close = (): void => {
    if (stopReason) draft.end(stopReason, ENDINGS.get(stopReason))
    draft.isClosed = true
  }

  const event = (json: unknown): boolean => {
    // Nearly every event is a piece of text, and the full Schema is slow for them.
    if (isRecord(json) && isRecord(json.delta) && typeof json.delta.text === "string") {
      addText(byIndex.get(json.index), json.delta.text)
      return true
    }
    if (!isEvent(json)) return !(isRecord(json) && /^(message|content_block)_/.test(String(json.type)))
    const { type, delta } = json
    const block = byIndex.get(json.index)
    if (type === "message_start" && json.message) addReply(json.message)
    if (type === "content_block_start" && json.content_block) open(json.content_block, json.index)
    if (type === "content_block_delta" && delta) {
      if (!block) return false
      block.text += draft.count(delta.thinking)
      block.signature += draft.count(delta.signature)
      if (block.call && delta.partial_json) {
        block.call.arguments = (block.hasFragments ? block.call.arguments : "") + draft.count(delta.partial_json)
        block.hasFragments = true
      }
    }
    if (type === "content_block_stop") draft.isBlockOpen = false
    if (type === "message_delta") {
      draft.refusalCategory ??= delta?.stop_details?.category ?? undefined
      stopReason = delta?.stop_reason ?? stopReason
      addCounts(json.usage)
    }
    if (type === "message_stop") close()
    return true
  }

  return {
    event,
    whole: (json) => {
      if (!isReply(json)) return false
      addReply(json)
      close()
      return true
    },
    reasoning: () => (blocks.some(({ type }) => type.endsWith("thinking")) ? blocks.flatMap(toLayout) : undefined),
  }
}
