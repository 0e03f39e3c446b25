import type { ResponseCreateParamsStreaming, ResponseInputItem } from "openai/resources/responses/responses"
import type { Endpoint } from "../../config/endpoint.ts"
import { digestOf } from "../../domain/digest.ts"
import type { AssistantMessage } from "../../domain/message.ts"
import type { Dialect, Inputs, ModelCall } from "./dialect.ts"
import { bearer, dataUrl, safeArguments, safeName, withAllCalls } from "./dialect.ts"
import { isLayout, type Layout, responsesReader } from "./responses-reader.ts"

const callId = (id: string): string => (id.length > 64 ? digestOf(id) : id)

/** A model that doesn't reason refuses to be asked for its reasoning. An Azure deployment's own name says nothing. */
const reasons = ({ model, listing }: Endpoint): boolean =>
  listing?.vendor === "azure" ? /gpt-[5-9]|codex|^o\d/.test(model) : !/^(gpt-[34]|chatgpt)/.test(model)

const fields = ({ endpoint, effort, prompt }: ModelCall): Omit<ResponseCreateParamsStreaming, "input"> => ({
  model: endpoint.model,
  stream: true,
  store: false,
  include: reasons(endpoint) ? ["reasoning.encrypted_content"] : undefined,
  max_output_tokens: endpoint.maxTokens,
  reasoning: effort && { effort },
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
  const layout: Layout = isLayout(data) ? data : [{ type: "message", text: message.content }]
  const calls = message.calls.values()
  return withAllCalls(layout, message, { type: "function_call" }).flatMap((item): Array<ResponseInputItem> => {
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
    const images = (message.images ?? []).map(
      (image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }) as const,
    )
    const text = { type: "input_text", text: message.content } as const
    if (message.role === "user") return { type: "message", role: "user", content: [...images, text] }
    const output = images.length ? [text, ...images] : message.content
    return { type: "function_call_output", call_id: callId(message.callId), output }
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
