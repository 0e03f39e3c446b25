import { isRecord, isString } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { parseObject } from "../../domain/json.ts"
import { classifyError } from "../classify.ts"
import type { Draft, DraftCall, Ending } from "../draft.ts"
import { ChatUsage, reportedCost, usageOf } from "./chat-usage.ts"
import { MaybeCount, MaybeText, maybe, type Reader } from "./dialect.ts"

const CallFragment = Schema.Struct({
  index: MaybeCount,
  id: MaybeText,
  function: maybe(Schema.Struct({ name: MaybeText, arguments: Schema.optional(Schema.Unknown) })),
  extra_content: Schema.optional(Schema.Unknown),
})

const Detail = Schema.Record({ key: Schema.String, value: Schema.Unknown })

const Part = Schema.Struct({ type: MaybeText, text: MaybeText, thinking: Schema.optional(Schema.Unknown) })

const Delta = Schema.Struct({
  content: maybe(Schema.Union(Schema.String, Schema.Array(Part))),
  refusal: MaybeText,
  reasoning_content: MaybeText,
  reasoning: Schema.optional(Schema.Unknown),
  reasoning_text: MaybeText,
  reasoning_details: maybe(Schema.Array(Detail)),
  tool_calls: maybe(Schema.Array(CallFragment)),
})

const isChunk = Schema.is(
  Schema.Struct({
    choices: maybe(
      Schema.Array(
        Schema.Struct({
          delta: maybe(Delta),
          message: maybe(Delta),
          finish_reason: MaybeText,
          usage: maybe(ChatUsage),
          error: Schema.optional(Schema.Unknown),
        }),
      ),
    ),
    usage: maybe(ChatUsage),
    x_groq: maybe(Schema.Struct({ usage: maybe(ChatUsage) })),
  }),
)

const ChatReasoning = Schema.Struct({
  content: Schema.optional(Schema.String),
  /** Where it came, if not in `reasoning_content`. */
  field: Schema.optional(Schema.Literal("reasoning", "reasoning_text", "content")),
  details: Schema.optional(Schema.Array(Detail)),
  /** Each call's `extra_content`. */
  extras: Schema.optional(Schema.Array(Schema.Unknown)),
})
type ChatReasoning = typeof ChatReasoning.Type
export const isChatReasoning: (data: unknown) => data is ChatReasoning = Schema.is(ChatReasoning)

const ENDINGS = new Map<string, Ending>([
  ["stop", "stop"],
  ["eos", "stop"],
  ["end_turn", "stop"],
  ["tool_calls", "tool_calls"],
  ["function_call", "tool_calls"],
  ["length", "cap"],
  ["model_length", "full"],
  ["model_context_window_exceeded", "full"],
  ["malformed_function_call", "bad_call"],
  ["function_call_filter: malformed_function_call", "bad_call"],
  ["content_filter", "refusal"],
])
const FAILED_STATUS = new Map([
  ["error", 500],
  ["insufficient_system_resource", 503],
])

/** Mistral's thinking part holds text parts. */
const thoughtIn = (thinking: unknown): string =>
  [thinking]
    .flat()
    .map((part) => (isRecord(part) ? part.text : part))
    .filter(isString)
    .join("")

/** The text of a chunk that holds text and nothing else. Nearly all do, and the full Schema is slow for them. */
const plainText = (json: unknown): string | undefined => {
  if (!isRecord(json) || json.usage || json.x_groq || !Array.isArray(json.choices)) return undefined
  const choice: unknown = json.choices[0]
  if (!isRecord(choice) || choice.finish_reason || choice.usage || choice.error || !isRecord(choice.delta))
    return undefined
  for (const key in choice.delta) if (key !== "content" && key !== "role" && choice.delta[key]) return undefined
  return typeof choice.delta.content === "string" ? choice.delta.content : undefined
}

const isComplete = (call: DraftCall): boolean =>
  call.arguments.trimEnd().endsWith("}") && parseObject(call.arguments) !== undefined

export const chatReader = (draft: Draft): Reader => {
  const byIndex = new Map<number, DraftCall>()
  const byId = new Map<string, DraftCall>()
  const extras = new Map<DraftCall, unknown>()
  const details: Array<Record<string, unknown>> = []
  let thought: Pick<ChatReasoning, "content" | "field"> | undefined

  /** Servers omit, repeat and reuse both ids and indexes, so neither alone says which call a fragment belongs to. */
  const callFor = ({ id, index, function: part }: typeof CallFragment.Type): DraftCall | undefined => {
    const indexed = index == null ? draft.calls.at(-1) : byIndex.get(index)
    const known = id && indexed?.id !== id && indexed?.id !== "" ? byId.get(id) : indexed
    if (!part?.name) return known ?? indexed ?? (id ? undefined : draft.calls.at(-1))
    if (!known?.name) return known
    const isAnotherCall = known !== indexed || (Boolean(part.arguments) && isComplete(known))
    return isAnotherCall || known.name !== part.name ? undefined : known
  }

  const addFragment = (fragment: typeof CallFragment.Type): void => {
    const call = callFor(fragment) ?? draft.addCall({ id: "", name: "", arguments: "" })
    const piece = fragment.function?.arguments ?? ""
    call.id ||= draft.count(fragment.id)
    call.name ||= draft.count(fragment.function?.name)
    call.arguments += draft.count(typeof piece === "string" ? piece : JSON.stringify(piece))
    byId.set(call.id, call)
    if (fragment.index != null) byIndex.set(fragment.index, call)
    if (fragment.extra_content) extras.set(call, fragment.extra_content)
  }

  /** OpenRouter streams a block in fragments, with the signature in a late one. */
  const addDetail = (detail: typeof Detail.Type): void => {
    const last = details.at(-1)
    const field = detail.type === "reasoning.summary" ? "summary" : "text"
    if (
      !last ||
      last.type !== detail.type ||
      last.index !== detail.index ||
      last.signature ||
      detail.type === "reasoning.encrypted"
    ) {
      draft.count(JSON.stringify(detail))
      details.push({ ...detail })
      return
    }
    const joined = `${last[field] ?? ""}${draft.count(String(detail[field] ?? ""))}`
    Object.assign(last, Object.fromEntries(Object.entries(detail).filter(([, value]) => value)), { [field]: joined })
  }

  const addThought = (field: ChatReasoning["field"], text: string): void => {
    thought = { field, content: (thought?.content ?? "") + draft.count(text) }
    draft.isBlockOpen = true
  }

  const addDelta = (delta: typeof Delta.Type): void => {
    if (typeof delta.content === "string") draft.addText(delta.content)
    for (const part of typeof delta.content === "string" ? [] : (delta.content ?? []))
      if (part.type === "text") draft.addText(part.text ?? "")
      else if (part.type === "thinking") addThought("content", thoughtIn(part.thinking))
      else draft.count(JSON.stringify(part))
    if (delta.refusal) {
      draft.addText(delta.refusal)
      draft.end("refusal", "refusal")
    }
    if (delta.reasoning_content) addThought(undefined, delta.reasoning_content)
    else if (isString(delta.reasoning) && delta.reasoning) addThought("reasoning", delta.reasoning)
    else if (delta.reasoning_text) addThought("reasoning_text", delta.reasoning_text)
    if (delta.reasoning_details?.length || delta.tool_calls?.length) draft.isBlockOpen = true
    delta.reasoning_details?.forEach(addDetail)
    delta.tool_calls?.forEach(addFragment)
  }

  const event = (json: unknown): boolean => {
    const text = plainText(json)
    if (text !== undefined) {
      draft.addText(text)
      return true
    }
    if (!isChunk(json)) return false
    const choice = json.choices?.[0]
    const delta = choice?.delta ?? choice?.message
    if (delta) addDelta(delta)
    const word = choice?.finish_reason?.toLowerCase()
    if (word) draft.end(word, ENDINGS.get(word))
    if (choice?.error) draft.failure ??= classifyError({ body: { error: choice.error } })
    const status = FAILED_STATUS.get(word ?? "")
    if (status) draft.failure ??= classifyError({ status, body: `the reply ended with "${word}"` })
    const usage = json.usage ?? choice?.usage ?? json.x_groq?.usage
    if (usage && (usage.prompt_tokens || usage.completion_tokens)) draft.usage = usageOf(usage)
    if (usage) draft.costUsd = reportedCost(usage) ?? draft.costUsd
    return true
  }

  return {
    event,
    whole: event,
    reasoning: (): ChatReasoning | undefined => {
      // Claude refuses its own thinking back without the signature.
      const signed = details.filter(
        (each) => each.type !== "reasoning.text" || each.signature || !/anthropic/.test(String(each.format)),
      )
      // OpenRouter's `reasoning` only repeats the details.
      const plain = details.length > 0 && thought?.field === "reasoning" ? undefined : thought
      if (!plain && signed.length === 0 && extras.size === 0) return undefined
      return {
        ...plain,
        details: signed.length ? signed : undefined,
        extras: extras.size ? draft.calls.map((call) => extras.get(call) ?? null) : undefined,
      }
    },
  }
}
