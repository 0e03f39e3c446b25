import type { Failure } from "../domain/failure.ts"
import { noUsage, type Usage } from "../domain/usage.ts"

export interface DraftCall {
  id: string
  name: string
  arguments: string
}

/** How a reply says that it ended, in no dialect's words. `cap` is the output's limit, and `full` the window's. */
export type Ending = "stop" | "tool_calls" | "cap" | "full" | "bad_call" | "refusal" | "unknown"

/** What an object costs beyond its text, so that a flood of empty ones meets the size limit too. */
const PART_CHARS = 256

/** A reply as it arrives. A dialect's reader fills it in; all judgement of it is shared. */
export class Draft {
  readonly calls: Array<DraftCall> = []
  usage: Usage = noUsage
  costUsd: number | undefined
  ending: Ending | undefined
  /** The provider's own word for the ending. */
  endingWord = ""
  failure: Failure | undefined
  /** The stream's last marker has come. */
  isClosed = false
  /** The answer, where it is only a part of the text. */
  answer: string | undefined
  /** Grows with every piece of content, and not with keep-alives. */
  size = 0
  /** A thinking or tool block is open. A provider may work on one for minutes, and send only keep-alives. */
  isBlockOpen = false
  /** How many reads came while one was. */
  pulses = 0
  /** Why the provider refused, if it says. */
  refusalCategory: string | undefined
  private freshText = ""

  addText(text: string): void {
    this.freshText += text
    this.size += text.length
    if (text) this.isBlockOpen = false
  }

  /** Counts content that a reader keeps for itself, or drops. */
  count(text: string | null | undefined): string {
    this.size += text?.length ?? 0
    return text ?? ""
  }

  countPart(): void {
    this.size += PART_CHARS
  }

  addCall(call: DraftCall): DraftCall {
    this.countPart()
    this.count(call.id + call.name + call.arguments)
    this.calls.push(call)
    return call
  }

  /** A refusal stands, whatever reason follows it. */
  end(word: string, ending: Ending | undefined): void {
    if (this.ending === "refusal") return
    this.endingWord = word
    this.ending = ending ?? "unknown"
    this.isBlockOpen = false
  }

  /** Ends the reply from our side, as a stop sequence would have. */
  stopAt(answer: string): void {
    this.end("stop", "stop")
    this.answer = answer
    this.isClosed = true
  }

  takeText(): string {
    const text = this.freshText
    this.freshText = ""
    return text
  }
}
