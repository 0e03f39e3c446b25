import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPartText,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions"
import type { Endpoint } from "../../config/endpoint.ts"
import { digestOf } from "../../domain/digest.ts"
import type { AssistantMessage } from "../../domain/message.ts"
import { chatReader, isChatReasoning } from "./chat-reader.ts"
import {
  bearer,
  type Call,
  type Dialect,
  dataUrl,
  type Inputs,
  isClaude,
  providerEffort,
  safeArguments,
  safeName,
} from "./dialect.ts"

type Fields = Omit<ChatCompletionCreateParamsStreaming, "messages"> & { reasoning?: { effort: string } }
type CallParam = ChatCompletionMessageFunctionToolCall & { extra_content?: unknown }
type ReplyParam = ChatCompletionAssistantMessageParam & { reasoning_content?: string; reasoning_details?: unknown }
type MarkedText = ChatCompletionContentPartText & { cache_control: { type: "ephemeral" } }

/** Gemini's documented stand-in for a call that another model made. */
const FOREIGN_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } }

const callId = (id: string, { quirks }: Endpoint): string => {
  if (quirks.isMistral) return /^[a-z0-9]{9}$/i.test(id) ? id : digestOf(id).slice(0, 9)
  return quirks.usesMaxCompletionTokens && id.length > 40 ? digestOf(id) : id
}

const text = (content: string, isCacheMarked: boolean, endpoint: Endpoint): string | Array<MarkedText> =>
  isCacheMarked && endpoint.quirks.isOpenRouter && isClaude(endpoint)
    ? [{ type: "text", text: content, cache_control: { type: "ephemeral" } }]
    : content

const fields = ({ endpoint: { model, maxTokens, quirks }, effort, prompt }: Call): Fields => ({
  model,
  stream: true,
  stream_options: quirks.isMistral ? undefined : { include_usage: true },
  ...(quirks.usesMaxCompletionTokens ? { max_completion_tokens: maxTokens } : { max_tokens: maxTokens }),
  ...(effort &&
    (quirks.isOpenRouter
      ? { reasoning: { effort: providerEffort(effort) } }
      : { reasoning_effort: providerEffort(effort) })),
  tools: prompt.tools.length
    ? prompt.tools.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters },
      }))
    : undefined,
})

const reply = ({ content, calls }: AssistantMessage, data: unknown, { endpoint }: Call): Array<ReplyParam> => {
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
  return [
    {
      role: "assistant",
      content,
      tool_calls: calls.length ? toolCalls : undefined,
      reasoning_content: isMistral ? undefined : (reasoning?.content ?? (needsReasoningContent && "")),
      reasoning_details: reasoning?.details,
    },
  ]
}

const inputs = (messages: Inputs, isCacheMarked: boolean, { endpoint }: Call): Array<ChatCompletionMessageParam> =>
  messages.flatMap((message, at): Array<ChatCompletionMessageParam> => {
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
