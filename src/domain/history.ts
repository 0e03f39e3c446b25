import type { RunEvent } from "./events.ts"
import { parseObject } from "./json.ts"
import type { Message, ToolCall, UserMessage } from "./message.ts"

export const note = (content: string): UserMessage => ({ role: "user", kind: "note", content })

export const attachment = (name: string, text: string): string =>
  `\n\n<attachment name=${JSON.stringify(name)}>\n${text}\n</attachment>`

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

/** What changes a history, whether it is happening or was stored. */
export type HistoryEntry =
  | { readonly type: "message"; readonly message: Message }
  | { readonly type: "compaction"; readonly summary: string; readonly kept: number }

export const historyEntryOf = (event: RunEvent): HistoryEntry | undefined => {
  switch (event._tag) {
    case "Said":
    case "Replied":
      return { type: "message", message: event.message }
    case "ToolFinished": {
      const { call, output, isError, images } = event
      return {
        type: "message",
        message: { role: "tool", callId: call.id, name: call.name, content: output, isError, images },
      }
    }
    case "Compacted":
      return { type: "compaction", summary: event.summary, kept: event.kept }
    default:
      return undefined
  }
}

const NO_RESULT = {
  killed: "Outcome unknown: the run was killed around this call. Check its effects before you repeat it.",
  ended: "Not run: the run ended before this call.",
}

/** The messages as the model sees them, with exactly one result after every call, as providers demand. */
export class History {
  /** Of every call so far, whether or not a summary has replaced it. */
  readonly callIds = new Set<string>()
  private list: Array<Message> = []
  private open: ReadonlyArray<ToolCall> = []
  // Reads that run side by side finish in any order, but the model gets them in the order of its calls.
  private readonly results = new Map<string, Message>()

  /** To be read between steps: a call that has no result by then was not run. */
  get messages(): ReadonlyArray<Message> {
    this.closeCalls("ended")
    return this.list
  }

  add(entry: HistoryEntry): void {
    if (entry.type === "message" && entry.message.role === "tool") {
      this.results.set(entry.message.callId, entry.message)
      return
    }
    this.closeCalls("ended")
    if (entry.type === "compaction") this.list = compacted(this.list, entry.summary, entry.kept)
    else {
      this.list.push(entry.message)
      if (entry.message.role === "assistant") this.open = entry.message.calls
      for (const { id } of this.open) this.callIds.add(id)
    }
  }

  closeCalls(how: keyof typeof NO_RESULT): void {
    for (const { id, name } of this.open)
      this.list.push(this.results.get(id) ?? { role: "tool", callId: id, name, content: NO_RESULT[how], isError: true })
    this.open = []
    // What is left answers no call: it is a gate's, which the model hears of in a note.
    this.results.clear()
  }
}
