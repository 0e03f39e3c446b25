import type * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"
import type { Failure } from "../domain/failure.ts"
import type { ResultEvent, StreamEvent } from "../domain/wire.ts"
import type { Call, CommonOptions, ToolDescription, ToolInput } from "./api.ts"

// The public types of `hermes-headless/effect`. They are shipped as they are.

export interface EffectTool extends ToolDescription {
  /** A failure goes back to the model as an error result. It is interrupted when the call is given up. */
  readonly execute: (input: ToolInput) => Effect.Effect<string, unknown>
}

export interface EffectOptions extends CommonOptions {
  readonly tools?: ReadonlyArray<EffectTool> | undefined
  /** Runs before each call that isn't a read. Anything but `true` is a denial with the rule `caller`. */
  readonly approve?: ((call: Call) => Effect.Effect<boolean, unknown>) | undefined
}

/** It begins when `events` or `result` is run, and is cancelled if that is interrupted. */
export interface EffectTurn {
  /** Can be run once, before `result`. It never fails, and always ends with the `result` event. */
  readonly events: Stream.Stream<StreamEvent>
  /** The result of a turn that succeeds, or else the typed failure. */
  readonly result: Effect.Effect<ResultEvent, Failure>
  readonly cancel: Effect.Effect<void>
}

export interface EffectSession {
  readonly id: string
  readonly prompt: (query: string) => EffectTurn
}
