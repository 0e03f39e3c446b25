import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { AssistantMessage, Message, ToolSpec } from "../domain/message.ts"
import type { Usage } from "../domain/usage.ts"

export interface Prompt {
  readonly system: string
  readonly messages: ReadonlyArray<Message>
  readonly tools: ReadonlyArray<ToolSpec>
  /** A summary's text is not streamed, and it is no part of a recording. */
  readonly purpose: "step" | "summary"
  /** The key of the sub-agent that asks. Calls with different keys may be made at the same time. */
  readonly agent?: string | undefined
}

export interface Reply {
  readonly message: AssistantMessage
  readonly usage: Usage
  /** The token cap fell inside a tool call, or a summary. The message then has no calls, and is not a finished reply. */
  readonly isCutInCall: boolean
}

export interface ModelService {
  /**
   * One proper reply, after whatever retries and fallbacks it took. Emits text and usage as they arrive.
   * `mayTryAgain` can forbid a further attempt, since failed ones cost tokens too.
   */
  readonly complete: (
    prompt: Prompt,
    mayTryAgain: Effect.Effect<void, Failure>,
  ) => Effect.Effect<Reply, Failure, Events>
  /** The window of the model now in use, in tokens. */
  readonly contextLength: () => number
  /** Whether the model now in use takes images. */
  readonly canSee: () => boolean
}

export class Model extends Context.Tag("Model")<Model, ModelService>() {}
