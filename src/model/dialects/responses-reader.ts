import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { classifyError } from "../classify.ts"
import type { Draft, DraftCall, Ending } from "../draft.ts"
import { MaybeCount, MaybeText, maybe, type Reader, usageWithin } from "./dialect.ts"

const Parts = maybe(Schema.Array(Schema.Struct({ type: MaybeText, text: MaybeText, refusal: MaybeText })))

const Item = Schema.Struct({
  type: Schema.String,
  id: MaybeText,
  call_id: MaybeText,
  name: MaybeText,
  arguments: Schema.optional(Schema.Unknown),
  content: Parts,
  summary: Parts,
  phase: MaybeText,
  encrypted_content: MaybeText,
})
type Item = typeof Item.Type

const Reply = Schema.Struct({
  status: MaybeText,
  output: maybe(Schema.Array(Item)),
  incomplete_details: maybe(Schema.Struct({ reason: MaybeText })),
  error: Schema.optional(Schema.Unknown),
  usage: maybe(
    Schema.Struct({
      input_tokens: MaybeCount,
      output_tokens: MaybeCount,
      input_tokens_details: maybe(Schema.Struct({ cached_tokens: MaybeCount, cache_write_tokens: MaybeCount })),
    }),
  ),
})
const isReply = Schema.is(Reply)
const isItem = Schema.is(Item)

/** A reply's items in their order. Each `function_call` stands for the message's next call. */
const Layout = Schema.Array(
  Schema.Union(
    Schema.Struct({
      type: Schema.Literal("reasoning"),
      id: Schema.String,
      summary: Schema.Array(Schema.Struct({ type: Schema.Literal("summary_text"), text: Schema.String })),
      encrypted_content: Schema.String,
    }),
    Schema.Struct({
      type: Schema.Literal("message"),
      id: Schema.optional(Schema.String),
      text: Schema.String,
      phase: Schema.optional(Schema.Literal("commentary", "final_answer")),
    }),
    Schema.Struct({ type: Schema.Literal("function_call"), id: Schema.optional(Schema.String) }),
  ),
)
export type Layout = typeof Layout.Type
export const isLayout: (data: unknown) => data is Layout = Schema.is(Layout)

const ENDINGS = new Map<string, Ending>([
  ["completed", "stop"],
  ["max_output_tokens", "cap"],
  ["content_filter", "refusal"],
])

interface Slot {
  item: Item
  text: string
  call?: DraftCall
  isDone: boolean
}

/** Ids go back only with the reasoning that they belong to; alone, the server refuses them. */
const toLayout = ({ item, text }: Slot, keepsIds: boolean): Layout => {
  const id = keepsIds ? (item.id ?? undefined) : undefined
  if (item.type === "function_call") return [{ type: "function_call", id }]
  if (item.type === "message")
    return [
      {
        type: "message",
        id,
        text,
        phase: item.phase === "commentary" || item.phase === "final_answer" ? item.phase : undefined,
      },
    ]
  if (item.type !== "reasoning" || !id || !item.encrypted_content) return []
  const summary = (item.summary ?? []).map((part) => ({ type: "summary_text", text: part.text ?? "" }) as const)
  return [{ type: "reasoning", id, summary, encrypted_content: item.encrypted_content }]
}

export const responsesReader = (draft: Draft): Reader => {
  // Keyed by position, since some gateways change an item's id between events.
  const slots = new Map<number, Slot>()
  let position = -1

  const slotAt = (index: unknown, item: Item): Slot => {
    if (typeof index === "number") position = index
    const known = slots.get(position)
    if (known) return known
    const slot = { item, text: "", isDone: false }
    draft.countPart()
    slots.set(position, slot)
    return slot
  }

  const addText = (slot: Slot, text: string): void => {
    slot.text += text
    draft.addText(text)
  }

  const setItem = (slot: Slot, item: Item, isDone: boolean): void => {
    Object.assign(slot, { item, isDone })
    draft.isBlockOpen = !isDone && item.type !== "message"
    draft.count(item.encrypted_content)
    if (item.type === "function_call") {
      slot.call ??= draft.addCall({ id: "", name: "", arguments: "" })
      const given =
        typeof item.arguments === "string" ? item.arguments : item.arguments ? JSON.stringify(item.arguments) : ""
      slot.call.id = item.call_id || slot.call.id
      slot.call.name = item.name || slot.call.name
      if (isDone && given) slot.call.arguments = slot.call.arguments ? given : draft.count(given)
    }
    if (item.type !== "message" || !isDone) return
    const text = (item.content ?? []).map((part) => part.text ?? part.refusal ?? "").join("")
    if (text.startsWith(slot.text)) addText(slot, text.slice(slot.text.length))
    if (item.content?.some((part) => part.type === "refusal")) draft.end("refusal", "refusal")
  }

  const close = (reply: typeof Reply.Type, status: string): void => {
    // The closing list need not match the streamed positions, so it serves only if it agrees or nothing was streamed.
    const output = reply.output ?? []
    if ([...slots].every(([at, slot]) => output[at]?.type === slot.item.type))
      for (const [at, item] of output.entries()) if (!slotAt(at, item).isDone) setItem(slotAt(at, item), item, true)
    const { usage } = reply
    const cache = usage?.input_tokens_details
    draft.usage = usageWithin({
      prompt: usage?.input_tokens,
      output: usage?.output_tokens,
      read: cache?.cached_tokens,
      write: cache?.cache_write_tokens,
    })
    if (status === "failed" || reply.error)
      draft.failure ??= classifyError({ body: { error: reply.error ?? "the reply failed" } })
    const word = reply.incomplete_details?.reason || status
    draft.end(word, ENDINGS.get(word))
    draft.isClosed = true
    const messages = [...slots.values()].filter(({ item }) => item.type === "message")
    if (draft.calls.length === 0 && messages.some(({ item }) => item.phase === "commentary"))
      draft.answer = messages.map(({ item, text }) => (item.phase === "commentary" ? "" : text)).join("")
  }

  const event = (json: unknown): boolean => {
    if (!isRecord(json)) return false
    const { type, delta, item, response, output_index: index } = json
    if (typeof delta === "string") {
      if (type === "response.output_text.delta" || type === "response.refusal.delta")
        addText(slotAt(index, { type: "message" }), delta)
      else draft.count(delta)
      if (type === "response.refusal.delta") draft.end("refusal", "refusal")
      const call = type === "response.function_call_arguments.delta" && slotAt(index, { type: "function_call" }).call
      if (call) call.arguments += delta
    } else if (type === "response.output_item.added" || type === "response.output_item.done") {
      if (!isItem(item)) return false
      const isDone = type === "response.output_item.done"
      setItem(slotAt(index ?? (isDone && !slots.get(position)?.isDone ? position : position + 1), item), item, isDone)
    } else if (type === "response.completed" || type === "response.incomplete" || type === "response.failed") {
      if (!isReply(response)) return false
      close(response, type === "response.completed" ? (response.status ?? "completed") : type.slice("response.".length))
    }
    return true
  }

  return {
    event,
    whole: (json) => {
      if (isReply(json) && json.status) close(json, json.status)
      return draft.isClosed
    },
    reasoning: () => {
      const all = [...slots.values()]
      const keepsIds = all.some(({ item }) => item.type === "reasoning" && item.encrypted_content)
      return keepsIds || all.some(({ item }) => item.phase)
        ? all.flatMap((slot) => toLayout(slot, keepsIds))
        : undefined
    },
  }
}
