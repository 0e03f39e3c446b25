import type { Home } from "../../host/home.ts"
import type { Entry, MessageEntry } from "./format.ts"
import { fullContent, readEntries, type SessionSummary } from "./read.ts"

// Names, and times in epoch seconds, are upstream's where it has them.

export const statusOf = ({ end, isRunning }: SessionSummary): string =>
  end ? (end.reason ?? "done") : isRunning ? "running" : "killed"

/** `exit_code`, `error` and `tokens` are the last run's; `cost_usd` is of all. */
export const rowOf = (session: SessionSummary): Record<string, unknown> => ({
  id: session.id,
  title: session.first?.title ?? "",
  source: session.first?.source ?? "",
  model: session.last?.model ?? "",
  cwd: session.last?.folder ?? "",
  started_at: (session.first?.at ?? session.updatedAt) / 1000,
  ended_at: session.end ? session.end.at / 1000 : null,
  runs: session.runs,
  end_reason: statusOf(session),
  exit_code: session.end?.exit_code ?? null,
  error: session.end?.error,
  tokens: session.end?.tokens,
  cost_usd: session.costUsd,
})

const messageOf = (home: Home, id: string, entry: MessageEntry): Record<string, unknown> => {
  const { message } = entry
  const calls = message.role === "assistant" ? message.calls : []
  return {
    role: message.role,
    content: fullContent(home, id, entry),
    timestamp: entry.at / 1000,
    tool_calls: calls.length ? calls.map(({ id, ...call }) => ({ id, type: "function", function: call })) : undefined,
    ...(message.role === "tool" && {
      tool_call_id: message.callId,
      tool_name: message.name,
      is_error: message.isError,
    }),
  }
}

export const exportOf = (home: Home, session: SessionSummary): Record<string, unknown> => ({
  ...rowOf(session),
  messages: readEntries(home, session.id).flatMap((entry) =>
    entry.type === "message" ? messageOf(home, session.id, entry) : [],
  ),
})

const linesOf = (home: Home, id: string, entry: Entry): Array<string> => {
  if (entry.type === "start") return [`── run: ${entry.model} (${entry.provider}) in ${entry.folder}`]
  if (entry.type === "end") return [`── exit ${entry.exit_code}${entry.error ? `: ${entry.error}` : ""}`]
  if (entry.type === "compaction") return ["── summary of earlier steps", entry.summary]
  const { message } = entry
  const heading =
    message.role === "tool"
      ? `${message.name} ${message.isError ? "error" : "result"}`
      : message.role === "user"
        ? message.kind
        : "assistant"
  const calls = message.role === "assistant" ? message.calls.map((call) => `→ ${call.name} ${call.arguments}`) : []
  return [
    `── ${entry.type === "delegated" ? `sub-agent ${entry.agent}: ` : ""}${heading}`,
    fullContent(home, id, entry).trimEnd(),
    ...calls,
  ].filter(Boolean)
}

export const transcriptOf = (home: Home, session: SessionSummary): Array<string> => [
  `Session ${session.id} (${statusOf(session)})`,
  ...readEntries(home, session.id).flatMap((entry) => ["", ...linesOf(home, session.id, entry)]),
]
