import { compacted } from "../domain/history.ts"
import type { Message, ToolCall } from "../domain/message.ts"
import type { Entry } from "./format.ts"

const UNKNOWN = "Outcome unknown: the run was killed around this call. Check its effects before you repeat it."
const NOT_RUN = "Not run: the run ended before this call."

/** The history as the model last saw it, with exactly one result after every call, as providers demand. */
export const historyOf = (entries: ReadonlyArray<Entry>): Array<Message> => {
  let history: Array<Message> = []
  let open: ReadonlyArray<ToolCall> = []
  // Reads that ran side by side were stored as they finished, but the model got them in the order of its calls.
  const results = new Map<string, Message>()
  const answerOpenCalls = (content: string): void => {
    for (const { id, name } of open)
      history.push(results.get(id) ?? { role: "tool", callId: id, name, content, isError: true })
    open = []
    // What is left answers no call: it is a gate's, which the model heard of in a note.
    results.clear()
  }
  for (const entry of entries) {
    if (entry.type === "message" && entry.message.role === "tool") {
      results.set(entry.message.callId, entry.message)
      continue
    }
    answerOpenCalls(entry.type === "end" && entry.reason !== "storage" ? NOT_RUN : UNKNOWN)
    if (entry.type === "compaction") history = compacted(history, entry.summary, entry.kept)
    if (entry.type !== "message") continue
    history.push(entry.message)
    if (entry.message.role === "assistant") open = entry.message.calls
  }
  answerOpenCalls(UNKNOWN)
  return history
}
