// What a reply looks like in each dialect.

export const DIALECTS = ["chat_completions", "anthropic_messages", "codex_responses"] as const
export type DialectName = (typeof DIALECTS)[number]

export interface Spoken {
  text?: string | Array<string>
  calls?: Array<{ name: string; args: unknown }>
  /** Reasoning that must come back. */
  thought?: string
  ending?: "cap" | "refusal"
  usage?: { input?: number; output?: number; cached?: number }
}

export interface Frames {
  content: Array<string>
  /** From the first of these on, a complete frame may finish the reply. */
  closing: Array<string>
  error: string
  whole: unknown
}

export const sse = (data: unknown) => `data: ${JSON.stringify(data)}\n\n`
const typed = (type: string, fields = {}) => `event: ${type}\n${sse({ type, ...fields })}`

const partsOf = ({ text = [], calls = [], usage }: Spoken, tag: number) => ({
  pieces: [text].flat(),
  text: [text].flat().join(""),
  calls: calls.map(({ name, args }, at) => {
    const json = typeof args === "string" ? args : JSON.stringify(args)
    return { id: `c${tag}x${at}`, name, args, json, fragments: [json.slice(0, 5), json.slice(5)] }
  }),
  ...{ input: 20, output: 5, cached: 0, ...usage },
})

const chat = (reply: Spoken, tag: number): Frames => {
  const { pieces, text, calls, input, output, cached } = partsOf(reply, tag)
  const delta = (fields: object) => sse({ choices: [{ index: 0, delta: fields, finish_reason: null }] })
  const finish_reason = reply.ending
    ? { cap: "length", refusal: "content_filter" }[reply.ending]
    : calls.length
      ? "tool_calls"
      : "stop"
  const usage = {
    prompt_tokens: input + cached,
    completion_tokens: output,
    prompt_tokens_details: { cached_tokens: cached },
  }
  const tool_calls = calls.map(({ id, name, json }) => ({ id, function: { name, arguments: json } }))
  return {
    content: [
      delta({ role: "assistant", reasoning_content: reply.thought }),
      ...pieces.map((content) => delta({ content })),
      ...calls.flatMap(({ id, name, fragments }, index) => [
        delta({ tool_calls: [{ index, id, type: "function", function: { name } }] }),
        ...fragments.map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ],
    closing: [
      sse({ choices: [{ index: 0, delta: {}, finish_reason }] }),
      sse({ choices: [], usage }),
      "data: [DONE]\n\n",
    ],
    error: sse({ error: { code: 503, message: "Busy." } }),
    whole: { choices: [{ message: { content: text, tool_calls }, finish_reason }], usage },
  }
}

const anthropic = (reply: Spoken, tag: number): Frames => {
  const { pieces, text, calls, input, output, cached } = partsOf(reply, tag)
  const thinking = [
    { type: "thinking_delta", thinking: reply.thought },
    { type: "signature_delta", signature: "signed" },
  ]
  const blocks = [
    ...(reply.thought ? [{ start: { type: "thinking", thinking: "" }, deltas: thinking }] : []),
    ...(text
      ? [{ start: { type: "text", text: "" }, deltas: pieces.map((piece) => ({ type: "text_delta", text: piece })) }]
      : []),
    ...calls.map(({ id, name, fragments }) => ({
      start: { type: "tool_use", id, name, input: {} },
      deltas: fragments.map((partial_json) => ({ type: "input_json_delta", partial_json })),
    })),
  ]
  const stop_reason = reply.ending
    ? { cap: "max_tokens", refusal: "refusal" }[reply.ending]
    : calls.length
      ? "tool_use"
      : "end_turn"
  const usage = { input_tokens: input, cache_read_input_tokens: cached, output_tokens: 0 }
  const content = [
    { type: "text", text },
    ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args })),
  ]
  return {
    content: [
      typed("message_start", { message: { content: [], usage } }),
      ...blocks.flatMap(({ start, deltas }, index) => [
        typed("content_block_start", { index, content_block: start }),
        ...deltas.map((delta) => typed("content_block_delta", { index, delta })),
        typed("content_block_stop", { index }),
      ]),
      typed("message_delta", { delta: { stop_reason }, usage: { output_tokens: output } }),
    ],
    closing: [typed("message_stop")],
    error: typed("error", { error: { type: "overloaded_error", message: "Busy." } }),
    whole: { type: "message", content, stop_reason, usage: { ...usage, output_tokens: output } },
  }
}

const EMPTY_ITEM = {
  message: { content: [] },
  function_call: { arguments: "" },
  reasoning: { encrypted_content: null },
}

const responses = (reply: Spoken, tag: number): Frames => {
  const { pieces, text, calls, input, output, cached } = partsOf(reply, tag)
  const items = [
    ...(reply.thought
      ? [
          {
            done: { type: "reasoning", id: `rs_${tag}`, summary: [], encrypted_content: reply.thought },
            kind: "",
            deltas: [],
          },
        ]
      : []),
    ...(text
      ? [
          {
            done: { type: "message", id: `msg_${tag}`, role: "assistant", content: [{ type: "output_text", text }] },
            kind: "output_text",
            deltas: pieces,
          },
        ]
      : []),
    ...calls.map(({ id, name, json, fragments }) => ({
      done: { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: json },
      kind: "function_call_arguments",
      deltas: fragments,
    })),
  ]
  const response = {
    id: `resp_${tag}`,
    status: reply.ending ? "incomplete" : "completed",
    incomplete_details: reply.ending && {
      reason: { cap: "max_output_tokens", refusal: "content_filter" }[reply.ending],
    },
    output: items.map(({ done }) => done),
    usage: {
      input_tokens: input + cached,
      output_tokens: output,
      total_tokens: input + cached + output,
      input_tokens_details: { cached_tokens: cached },
    },
  }
  return {
    content: [
      typed("response.created", { response: { status: "in_progress" } }),
      ...items.flatMap(({ done, kind, deltas }, output_index) => [
        typed("response.output_item.added", { output_index, item: { ...done, ...EMPTY_ITEM[done.type] } }),
        ...deltas.map((delta) => typed(`response.${kind}.delta`, { output_index, delta })),
        typed("response.output_item.done", { output_index, item: done }),
      ]),
    ],
    closing: [typed(`response.${response.status}`, { response })],
    error: typed("error", { code: "server_is_overloaded", message: "Busy." }),
    whole: response,
  }
}

export const framesOf = { chat_completions: chat, anthropic_messages: anthropic, codex_responses: responses }

/** The ids of a request's tool calls, and its tool results, whatever the dialect. */
export const toolTrafficOf = (body) => {
  const items = (body.messages ?? body.input).flatMap((item) => [
    item,
    ...(item.tool_calls ?? []),
    ...(Array.isArray(item.content) ? item.content : []),
  ])
  const calls = items
    .filter(({ type }) => ["function", "tool_use", "function_call"].includes(type))
    .map((call) => call.call_id ?? call.id)
  const results = items
    .filter(({ type, role }) => role === "tool" || type === "tool_result" || type === "function_call_output")
    .map((result) => ({
      id: result.tool_call_id ?? result.tool_use_id ?? result.call_id,
      text: result.output ?? result.content,
    }))
  return { calls, results }
}
