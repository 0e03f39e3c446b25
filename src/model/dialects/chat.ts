import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPartText,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions"
import type { Endpoint } from "../../config/endpoint.ts"
import type { Quirks } from "../../config/presets.ts"
import { digestOf } from "../../domain/digest.ts"
import { note } from "../../domain/history.ts"
import type { AssistantMessage } from "../../domain/message.ts"
import type { ProviderEffort } from "../effort.ts"
import { chatReader, isChatReasoning } from "./chat-reader.ts"
import type { Dialect, Inputs, ModelCall } from "./dialect.ts"
import { bearer, dataUrl, isClaude, safeArguments, safeName } from "./dialect.ts"

type EffortFields = {
  reasoning_effort?: ProviderEffort
  reasoning?: { effort: string }
  thinking?: { type: "disabled" }
}
type Fields = Omit<ChatCompletionCreateParamsStreaming, "messages"> & EffortFields
type CallParam = ChatCompletionMessageFunctionToolCall & { extra_content?: unknown }
type ReplyParam = Omit<ChatCompletionAssistantMessageParam, "content"> & {
  content: string | Array<object>
  reasoning_content?: string
  reasoning_details?: unknown
}
type MarkedText = ChatCompletionContentPartText & { cache_control: { type: "ephemeral" } }

/** Gemini's documented stand-in for a call that another model made. */
const FOREIGN_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } }

const callId = (id: string, { quirks }: Endpoint): string => {
  if (quirks.isMistral) return /^[a-z0-9]{9}$/i.test(id) ? id : digestOf(id).slice(0, 9)
  return quirks.usesMaxCompletionTokens && id.length > 40 ? digestOf(id) : id
}

const text = (content: string, isCacheMarked: boolean, endpoint: Endpoint): string | Array<MarkedText> =>
  isCacheMarked && endpoint.quirks.passesCacheMarks && isClaude(endpoint)
    ? [{ type: "text", text: content, cache_control: { type: "ephemeral" } }]
    : content

const effortFields = (effort: ProviderEffort, { isOpenRouter, hasThinkingSwitch }: Quirks): EffortFields => {
  if (isOpenRouter) return { reasoning: { effort } }
  return hasThinkingSwitch && effort === "none" ? { thinking: { type: "disabled" } } : { reasoning_effort: effort }
}

const fields = ({ endpoint: { model, quirks, maxTokens = quirks.maxTokens }, effort, prompt }: ModelCall): Fields => ({
  model,
  stream: true,
  stream_options: quirks.isMistral ? undefined : { include_usage: true },
  ...(quirks.usesMaxCompletionTokens ? { max_completion_tokens: maxTokens } : { max_tokens: maxTokens }),
  ...(effort && effortFields(effort, quirks)),
  tools: prompt.tools.length
    ? prompt.tools.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters },
      }))
    : undefined,
})

const reply = ({ content, calls }: AssistantMessage, data: unknown, { endpoint }: ModelCall): Array<ReplyParam> => {
  // What is left of a reply that was cut in a call may be nothing, which servers refuse.
  if (calls.length === 0 && content.trim() === "") return []
  const reasoning = isChatReasoning(data) ? data : undefined
  const { isMistral, needsReasoningContent, needsThoughtSignatures } = endpoint.quirks
  const toolCalls = calls.map(
    (call, at): CallParam => ({
      id: callId(call.id, endpoint),
      type: "function",
      function: { name: safeName(call), arguments: safeArguments(call) },
      extra_content: reasoning?.extras
        ? (reasoning.extras[at] ?? undefined)
        : needsThoughtSignatures && FOREIGN_SIGNATURE,
    }),
  )
  // Each server takes its reasoning back where it put it, and may refuse it anywhere else.
  const { content: thought, field = "reasoning_content" } = reasoning ?? {}
  const thinking = { type: "thinking", thinking: [{ type: "text", text: thought }] }
  return [
    {
      role: "assistant",
      content: field === "content" ? [thinking, ...(content ? [{ type: "text", text: content }] : [])] : content,
      tool_calls: calls.length ? toolCalls : undefined,
      reasoning_content: needsReasoningContent && "",
      ...(thought !== undefined && field !== "content" && !isMistral && { [field]: thought }),
      reasoning_details: reasoning?.details,
    },
  ]
}

/** A tool message holds only text, so the tools' images follow the last of them, in a user message. */
const withImagesMoved = (messages: Inputs): Inputs => {
  const shown = messages.filter((message) => message.role === "tool").filter(({ images }) => images?.length)
  if (shown.length === 0) return messages
  const calls = shown.map(({ name }) => name).join(", ")
  const carrier = { ...note(`These are the images from ${calls}.`), images: shown.flatMap(({ images = [] }) => images) }
  return messages.toSpliced(messages.findLastIndex(({ role }) => role === "tool") + 1, 0, carrier)
}

const inputs = (given: Inputs, isCacheMarked: boolean, { endpoint }: ModelCall): Array<ChatCompletionMessageParam> =>
  withImagesMoved(given).flatMap((message, at, messages): Array<ChatCompletionMessageParam> => {
    const content = text(message.content, isCacheMarked && at === messages.length - 1, endpoint)
    if (message.role === "tool") return [{ role: "tool", tool_call_id: callId(message.callId, endpoint), content }]
    const needsBridge =
      messages[at - 1]?.role === "tool" &&
      (endpoint.quirks.isMistral || /(mi[sx]|de[vs]s|codes)tral/i.test(endpoint.model))
    const images = (message.images ?? []).map(
      (image) => ({ type: "image_url", image_url: { url: dataUrl(image) } }) as const,
    )
    const parts = typeof content === "string" ? [{ type: "text", text: content } as const] : content
    return [
      ...(needsBridge ? [{ role: "assistant", content: "Noted." } as const] : []),
      { role: "user", content: images.length ? [...images, ...parts] : content },
    ]
  })

/** OpenAI's Chat Completions, as it and its many compatibles speak it. */
export const chat: Dialect = {
  path: (base) => `${base}/chat/completions`,
  headers: bearer,
  fields,
  listName: "messages",
  opening: ({ prompt, endpoint }): Array<ChatCompletionMessageParam> => [
    { role: "system", content: text(prompt.system, true, endpoint) },
  ],
  reply,
  inputs,
  reader: chatReader,
}
