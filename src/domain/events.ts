import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Failure } from "./failure.ts"
import type { AssistantMessage, ToolCall, UserMessage } from "./message.ts"
import type { Tally } from "./tally.ts"
import type { Usage } from "./usage.ts"
import type { ResultEvent } from "./wire.ts"

export interface FileEdit {
  readonly path: string
  readonly before: string
  readonly after: string
}

export interface ToolResult {
  readonly call: ToolCall
  /** Masked, and cut to what the model gets. */
  readonly output: string
  /** Where the whole output is, if it was cut. */
  readonly outputFile?: string | undefined
  readonly isError: boolean
  readonly durationMs: number
  /** The policy rule that stopped the call. */
  readonly denial?: string | undefined
  readonly edit?: FileEdit | undefined
}

export interface RunIdentity {
  readonly sessionId: string
  readonly model: string
  readonly provider: string
  readonly cwd: string
}

/** What happens in a run. The session record and the sinks each take what they need; `wire.ts` is the public form. */
export type RunEvent =
  | ({ readonly _tag: "Started" } & RunIdentity)
  | { readonly _tag: "Said"; readonly message: UserMessage }
  | { readonly _tag: "Text"; readonly text: string }
  | { readonly _tag: "Spent"; readonly usage: Usage; readonly costUsd: number | undefined }
  | { readonly _tag: "Replied"; readonly message: AssistantMessage; readonly finished: boolean }
  | { readonly _tag: "ToolStarted"; readonly call: ToolCall }
  | ({ readonly _tag: "ToolFinished" } & ToolResult)
  | ({ readonly _tag: "Retrying"; readonly attempt: number; readonly delayMs: number } & Setback)
  | ({ readonly _tag: "FellBack"; readonly model: string; readonly provider: string } & Setback)
  | { readonly _tag: "Compacted"; readonly summary: string; readonly kept: number }
  | { readonly _tag: "Warned"; readonly message: string }
  | { readonly _tag: "Ended"; readonly result: Omit<ResultEvent, "type" | "timestamp"> }

/** A failed attempt at a model call, and how many code points of text it had streamed. */
export interface Setback {
  readonly reason: Failure["reason"]
  readonly error: string
  readonly discardChars: number
}

export class Events extends Context.Tag("Events")<
  Events,
  {
    /** Never waits, so it is safe in a finalizer and cheap on the hot path. */
    readonly emit: (event: RunEvent) => void
    /** Waits until all that was emitted is stored and written. This is how a slow reader slows the run. */
    readonly delivered: Effect.Effect<void, Failure>
    readonly tally: Readonly<Tally>
  }
>() {}
