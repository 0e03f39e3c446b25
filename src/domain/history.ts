import { parseObject } from "./json.ts"
import type { Message, ToolCall, UserMessage } from "./message.ts"

export const note = (content: string): UserMessage => ({ role: "user", kind: "note", content })

export const isTask = (message: Message): message is UserMessage => message.role === "user" && message.kind === "task"

/** The call's arguments, if they are a JSON object. */
export const inputOf = (call: ToolCall): Record<string, unknown> | undefined => parseObject(call.arguments)

/** Replaces all but the last `kept` messages with a summary. The first and the current task stay word for word. */
export const compacted = (history: ReadonlyArray<Message>, summary: string, kept: number): Array<Message> => {
  const cut = Math.max(0, history.length - kept)
  const pinned = [history.find(isTask), history.findLast(isTask)]
  return [
    ...history.slice(0, cut).filter((message) => isTask(message) && pinned.includes(message)),
    note(`Earlier steps were removed to save room. Your summary of them:\n\n${summary}`),
    ...history.slice(cut),
  ]
}
