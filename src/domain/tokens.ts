import type { Message, ToolSpec } from "./message.ts"

/** On the safe side for code and logs, which run denser than prose. */
export const CHARS_PER_TOKEN = 3
const IMAGE_TOKENS = 1500

export const textOf = (message: Message): string =>
  message.role === "assistant"
    ? [message.content, ...message.calls.map((call) => `${call.name} ${call.arguments}`)].join("\n")
    : message.content

export const estimateTokens = (messages: ReadonlyArray<Message>): number =>
  messages.reduce(
    (sum, message) =>
      sum +
      Math.ceil(textOf(message).length / CHARS_PER_TOKEN) +
      (message.role === "assistant" ? 0 : (message.images?.length ?? 0) * IMAGE_TOKENS),
    0,
  )

/** For what every request repeats. */
export const estimateFixedTokens = (system: string, tools: ReadonlyArray<ToolSpec>): number =>
  Math.ceil((system.length + JSON.stringify(tools).length) / CHARS_PER_TOKEN)
