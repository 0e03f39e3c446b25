import type { ResponseCreateParamsStreaming, ResponseInputItem } from "openai/resources/responses/responses"
import { digestOf } from "../../domain/digest.ts"
import type { AssistantMessage } from "../../domain/message.ts"
import {
  bearer,
  type Call,
  type Dialect,
  dataUrl,
  type Inputs,
  providerEffort,
  safeArguments,
  safeName,
} from "./dialect.ts"
import { isLayout, type Layout, responsesReader } from "./responses-reader.ts"

const callId = (id: string): string => (id.length > 64 ? digestOf(id) : id)

const fields = ({ endpoint, effort, prompt }: Call): Omit<ResponseCreateParamsStreaming, "input"> => ({
  model: endpoint.model,
  stream: true,
  store: false,
  include: /^(gpt-[34]|chatgpt)/.test(endpoint.model) ? undefined : ["reasoning.encrypted_content"],
  max_output_tokens: endpoint.maxTokens,
  reasoning: effort && { effort: providerEffort(effort) },
  prompt_cache_key: endpoint.url.hostname === "api.openai.com" ? digestOf(prompt.system) : undefined,
  // Left out, `strict` makes every optional argument required.
  tools: prompt.tools.length
    ? prompt.tools.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        parameters,
        strict: false,
      }))
    : undefined,
  instructions: prompt.system,
})

const reply = (message: AssistantMessage, data: unknown): Array<ResponseInputItem> => {
  const plain: Layout = [
    { type: "message", text: message.content },
    ...message.calls.map(() => ({ type: "function_call" }) as const),
  ]
  const calls = message.calls.values()
  return (isLayout(data) ? data : plain).flatMap((item): Array<ResponseInputItem> => {
    if (item.type === "reasoning") return [{ ...item, summary: [...item.summary] }]
    if (item.type === "function_call") {
      const { value: call } = calls.next()
      return call ? [{ ...item, call_id: callId(call.id), name: safeName(call), arguments: safeArguments(call) }] : []
    }
    const { id, text, phase } = item
    if (id === undefined) return text ? [{ type: "message", role: "assistant", content: text, phase }] : []
    const content = [{ type: "output_text" as const, text, annotations: [] }]
    return [{ type: "message", role: "assistant", id, status: "completed", content, phase }]
  })
}

const inputs = (messages: Inputs): Array<ResponseInputItem> =>
  messages.map((message): ResponseInputItem => {
    if (message.role === "tool")
      return { type: "function_call_output", call_id: callId(message.callId), output: message.content }
    const images = (message.images ?? []).map(
      (image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }) as const,
    )
    return { type: "message", role: "user", content: [...images, { type: "input_text", text: message.content }] }
  })

/** OpenAI's Responses, used without stored state. */
export const responses: Dialect = {
  path: (base) => `${base}/responses`,
  headers: bearer,
  fields,
  listName: "input",
  opening: () => [],
  reply,
  inputs,
  reader: responsesReader,
}
