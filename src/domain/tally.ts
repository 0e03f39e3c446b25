import type { Facts, RunEvent } from "./events.ts"
import { addUsage, noUsage, type Usage } from "./usage.ts"

export interface Denial {
  readonly tool_call_id: string
  readonly rule: string
}

/** The fold over a turn's events: what budgets are checked against and what the `result` reports. */
export class Tally {
  facts: Partial<Facts> = {}
  usage: Usage = noUsage
  turns = 0
  /** Whether the model has replied at all, after which a failure can no longer promise that nothing ran. */
  hasReplied = false
  /** Whether tokens were spent at an unknown price. */
  hasUnpricedUsage = false
  readonly denials: Array<Denial> = []
  /** Of every agent's calls. */
  readonly callIds = new Set<string>()
  private pricedUsd: number | undefined
  private lastReply = ""
  private streaming = ""

  get costUsd(): number | undefined {
    return this.hasUnpricedUsage ? undefined : this.pricedUsd
  }

  /** The text of the last reply so far. */
  get text(): string {
    return this.streaming || this.lastReply
  }

  add(event: RunEvent): void {
    switch (event._tag) {
      case "Learned":
        this.facts = { ...this.facts, ...event.facts }
        break
      case "Text":
        this.streaming += event.text
        break
      case "Retrying":
      case "FellBack":
        if (!event.by) this.streaming = ""
        break
      case "Replied":
        this.hasReplied = true
        for (const { id } of event.message.calls) this.callIds.add(id)
        this.turns += event.finished ? 1 : 0
        if (!event.by) [this.lastReply, this.streaming] = [event.message.content, ""]
        break
      case "Spent":
        this.usage = addUsage(this.usage, event.usage)
        if (event.costUsd !== undefined) this.pricedUsd = (this.pricedUsd ?? 0) + event.costUsd
        else this.hasUnpricedUsage = true
        break
      case "ToolFinished":
        if (event.denial) this.denials.push({ tool_call_id: event.call.id, rule: event.denial })
        break
    }
  }
}
