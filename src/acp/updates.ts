import { resolve } from "node:path"
import type { ToolCall as AcpCall, SessionUpdate, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk"
import type { RunEvent } from "../domain/events.ts"
import { inputOf } from "../domain/history.ts"
import { LIMITS } from "../domain/limits.ts"
import type { Message, ToolCall } from "../domain/message.ts"
import { clip, oneLine } from "../domain/text.ts"
import { subjectOf } from "../sinks/style.ts"

const KINDS: Readonly<Record<string, ToolKind>> = {
  terminal: "execute",
  read_file: "read",
  skill_view: "read",
  write_file: "edit",
  patch: "edit",
  search_files: "search",
  web_extract: "fetch",
  delegate_task: "think",
}

const TITLE_CHARS = 120

export const describeCall = (call: ToolCall, cwd: string): AcpCall => {
  const input = inputOf(call)
  return {
    toolCallId: call.id,
    title: oneLine(`${call.name} ${subjectOf(input)}`, TITLE_CHARS),
    kind: Object.hasOwn(KINDS, call.name) ? KINDS[call.name] : "other",
    rawInput: input,
    locations: typeof input?.path === "string" ? [{ path: resolve(cwd, input.path) }] : undefined,
  }
}

export const textContent = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } })

const chunk = (
  sessionUpdate: `${"user_message" | "agent_message" | "agent_thought"}_chunk`,
  text: string,
): Array<SessionUpdate> => (text ? [{ sessionUpdate, content: { type: "text", text } }] : [])

const finished = (
  toolCallId: string,
  isError: boolean,
  output: string,
  more: ReadonlyArray<ToolCallContent> = [],
): SessionUpdate => ({
  sessionUpdate: "tool_call_update",
  toolCallId,
  status: isError ? "failed" : "completed",
  content: [textContent(clip(output, LIMITS.streamOutputChars)), ...more],
})

export const updatesOf = (event: RunEvent, cwd: string): Array<SessionUpdate> => {
  switch (event._tag) {
    case "Text":
      return chunk("agent_message_chunk", event.text)
    case "ToolStarted": {
      const _meta = event.by && { parent_tool_call_id: event.by.parentCallId }
      return [{ sessionUpdate: "tool_call", ...describeCall(event.call, cwd), status: "in_progress", _meta }]
    }
    case "ToolFinished": {
      const { call, isError, output, edit } = event
      const diffs = edit
        ? [{ type: "diff", path: resolve(cwd, edit.path), oldText: edit.before, newText: edit.after } as const]
        : []
      return [finished(call.id, isError, output, diffs)]
    }
    // The protocol can't take text back, so the client is at least told that the reply starts again.
    case "Retrying":
    case "FellBack":
      return chunk(
        "agent_thought_chunk",
        `${event.error} Trying again${event._tag === "FellBack" ? ` with ${event.model}` : ""}.\n`,
      )
    default:
      return []
  }
}

/** A stored message, as `session/load` must tell it again. */
export const replayOf = (message: Message, cwd: string): Array<SessionUpdate> => {
  if (message.role === "tool") return [finished(message.callId, message.isError, message.content)]
  if (message.role === "user")
    return message.kind === "task" ? chunk("user_message_chunk", message.content.slice(0, message.asked)) : []
  const calls = message.calls.map((call): SessionUpdate => ({ sessionUpdate: "tool_call", ...describeCall(call, cwd) }))
  return [...chunk("agent_message_chunk", message.content), ...calls]
}
