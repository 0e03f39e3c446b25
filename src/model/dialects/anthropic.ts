import type {
  ContentBlockParam,
  ImageBlockParam,
  MessageCreateParamsStreaming,
  MessageParam,
  TextBlockParam,
  ToolResultBlockParam,
} from "@anthropic-ai/sdk/resources/messages"
import { digestOf } from "../../domain/digest.ts"
import { inputOf } from "../../domain/history.ts"
import type { AssistantMessage } from "../../domain/message.ts"
import { anthropicReader, isLayout, type Layout } from "./anthropic-reader.ts"
import type { Dialect, Inputs, ModelCall } from "./dialect.ts"
import { CLAUDE_MAX_TOKENS, isClaude, safeName, takesThinkingBudget, withAllCalls } from "./dialect.ts"

type Fields = Omit<MessageCreateParamsStreaming, "messages">
type InputBlock = TextBlockParam | ImageBlockParam | ToolResultBlockParam

const DEFAULT_MAX_TOKENS = 32_000
const HAS_LOWER_CAP = /opus-4([-.][01](?!\d)|-\d{8}|$)/
const CACHE_MARK = { cache_control: { type: "ephemeral" } } as const
const BUDGETS = { minimal: 1024, low: 4000, medium: 10_000, high: 16_000, xhigh: 24_000, max: 28_000 }

const callId = (id: string): string => (/^[\w-]{1,64}$/.test(id) ? id : digestOf(id))

const thinking = (
  { endpoint, effort: level }: ModelCall,
  maxTokens: number,
): Pick<Fields, "thinking" | "output_config"> => {
  if (level === undefined) return {}
  if (level === "none") return { thinking: { type: "disabled" } }
  if (takesThinkingBudget(endpoint))
    return {
      thinking: {
        type: "enabled",
        budget_tokens: Math.max(BUDGETS.minimal, Math.min(BUDGETS[level], maxTokens - 1024)),
      },
    }
  return { thinking: { type: "adaptive" }, output_config: { effort: level === "minimal" ? "low" : level } }
}

const fields = (call: ModelCall): Fields => {
  const { system, tools } = call.prompt
  const { endpoint } = call
  const maxTokens =
    endpoint.maxTokens ??
    (isClaude(endpoint) && !HAS_LOWER_CAP.test(endpoint.model) ? CLAUDE_MAX_TOKENS : DEFAULT_MAX_TOKENS)
  // Without it a call's arguments come all at once, after minutes for a long file. Other hosts refuse the field.
  const eager_input_streaming = endpoint.url.hostname === "api.anthropic.com" || undefined
  return {
    model: endpoint.model,
    stream: true,
    max_tokens: maxTokens,
    ...thinking(call, maxTokens),
    tools: tools.length
      ? tools.map(({ name, description, parameters }) => ({
          name,
          description,
          input_schema: parameters,
          eager_input_streaming,
        }))
      : undefined,
    system: [{ type: "text", text: system, ...CACHE_MARK }],
  }
}

const reply = (message: AssistantMessage, data: unknown): Array<MessageParam> => {
  const layout: Layout = isLayout(data) ? data : [{ type: "text", text: message.content }]
  const calls = message.calls.values()
  const content = withAllCalls(layout, message, { type: "tool_use" }).flatMap((block): Array<ContentBlockParam> => {
    if (block.type !== "tool_use") return block.type === "text" && block.text.trim() === "" ? [] : [block]
    const { value: call } = calls.next()
    return call ? [{ type: "tool_use", id: callId(call.id), name: safeName(call), input: inputOf(call) ?? {} }] : []
  })
  return content.length ? [{ role: "assistant", content }] : []
}

const inputs = (messages: Inputs, isCacheMarked: boolean): Array<MessageParam> => {
  const blocks = messages.flatMap((message): Array<InputBlock> => {
    const images = (message.images ?? []).map(
      (image): ImageBlockParam => ({
        type: "image",
        source: { type: "base64", media_type: image.mediaType, data: image.base64 },
      }),
    )
    const text: Array<TextBlockParam> = message.content ? [{ type: "text", text: message.content }] : []
    if (message.role === "user") return [...images, ...text]
    const content = images.length ? [...text, ...images] : message.content
    return [{ type: "tool_result", tool_use_id: callId(message.callId), content, is_error: message.isError }]
  })
  const content = blocks.map((block, at) =>
    isCacheMarked && at === blocks.length - 1 ? { ...block, ...CACHE_MARK } : block,
  )
  return [{ role: "user", content }]
}

/** Anthropic's Messages. */
export const anthropic: Dialect = {
  path: (base) => `${base.replace(/\/v1$/, "")}/v1/messages`,
  headers: ({ key }) => ({ "anthropic-version": "2023-06-01", ...(key === undefined ? {} : { "x-api-key": key }) }),
  fields,
  listName: "messages",
  opening: () => [],
  reply,
  inputs,
  reader: anthropicReader,
}
