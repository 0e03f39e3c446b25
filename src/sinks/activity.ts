import type { SubAgent } from "../domain/events.ts"
import { inputOf } from "../domain/history.ts"
import type { ToolCall } from "../domain/message.ts"
import { checkNameOf, subjectOf } from "./style.ts"

/** A call that is running, or the model at work. */
export interface Wait {
  readonly label: string
  readonly since: number
  /** When a log is next told of it. */
  dueAt: number
  /** The keys of the sub-agents inside it, in the order that they were first heard from. */
  readonly agents: Array<string>
}

const LONG_CALL_MS = 2000
const REMINDER_MS = 30_000

export const labelOf = (call: ToolCall): string => `${checkNameOf(call.id) ?? call.name} ${subjectOf(inputOf(call))}`

/** What a turn is waiting for. Sub-agents run side by side, and their calls' ids may be the same. */
export class Activity {
  private readonly calls = new Map<string, Wait>()
  private thinking: Wait | undefined

  get waits(): ReadonlyArray<Wait> {
    return this.calls.size > 0 ? [...this.calls.values()] : this.thinking ? [this.thinking] : []
  }

  think(now: number): void {
    this.thinking = { label: "thinking", since: now, dueAt: now + REMINDER_MS, agents: [] }
  }

  start(call: ToolCall, by: SubAgent | undefined, now: number): void {
    this.calls.set(keyOf(call.id, by), { label: labelOf(call), since: now, dueAt: now + LONG_CALL_MS, agents: [] })
  }

  finish(call: ToolCall, by: SubAgent | undefined, now: number): void {
    this.calls.delete(keyOf(call.id, by))
    this.think(now)
  }

  end(): void {
    this.calls.clear()
    this.thinking = undefined
  }

  parentOf({ parentCallId }: SubAgent): Wait | undefined {
    return this.calls.get(parentCallId)
  }

  /** The waits that a log should be told of now. */
  takeOverdue(now: number): ReadonlyArray<Wait> {
    const overdue = this.waits.filter(({ dueAt }) => dueAt <= now)
    for (const wait of overdue) wait.dueAt = now + REMINDER_MS
    return overdue
  }
}

const keyOf = (callId: string, by: SubAgent | undefined): string => (by ? `${by.key}\n${callId}` : callId)
