import type { ResultEvent, StreamEvent } from "../domain/wire.ts"

// The library's public types. They are shipped as they are, so they may import nothing but the stream's.

export type ToolInput = Readonly<Record<string, unknown>>

export interface ToolDescription {
  /** Letters, digits, `_` and `-`. It replaces a built-in tool of the same name. */
  readonly name: string
  readonly description: string
  /** A JSON Schema of an object. Arguments that don't fit it go back to the model. */
  readonly parameters: Readonly<Record<string, unknown>>
  /** A tool that changes nothing runs beside other reads, and needs no approval. */
  readonly readOnly?: boolean | undefined
  /** Seconds, after which the call is an error result. By default 180. */
  readonly timeout?: number | undefined
}

export interface Tool extends ToolDescription {
  /** What it throws goes back to the model as an error result. `signal` aborts when the call is given up. */
  execute(input: ToolInput, context: { readonly signal: AbortSignal }): string | Promise<string>
}

export interface Call {
  readonly name: string
  readonly input: ToolInput
}

export interface CommonOptions {
  /** The working folder. By default, the process's. */
  readonly cwd?: string | undefined
  /** Stands for the process environment, which is the default. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined
  /** Keys of `config.yaml`, which beat the home's. */
  readonly config?: Readonly<Record<string, unknown>> | undefined
  readonly profile?: string | undefined
  /** A stored session's id, or `latest`. */
  readonly resume?: string | undefined
  readonly toolsets?: ReadonlyArray<string> | undefined
  readonly skills?: ReadonlyArray<string> | undefined
  /** The answer must be JSON that fits this JSON Schema; it is then `result.structured`. */
  readonly outputSchema?: Readonly<Record<string, unknown>> | undefined
  readonly ignoreUserConfig?: boolean | undefined
  readonly ignoreRules?: boolean | undefined
  /** Gets what the command would print as a warning. */
  readonly onWarning?: ((message: string) => void) | undefined
}

export interface SessionOptions extends CommonOptions {
  readonly tools?: ReadonlyArray<Tool> | undefined
  /** Awaited before each call that isn't a read. Anything but `true` is a denial with the rule `caller`. */
  readonly approve?: ((call: Call) => boolean | Promise<boolean>) | undefined
}

export interface PromptOptions {
  readonly signal?: AbortSignal | undefined
}

export interface RunOptions extends SessionOptions, PromptOptions {
  readonly query: string
}

/** It has already begun. Its events can be read once, and to leave that loop early is to cancel it. */
export interface Turn extends AsyncIterable<StreamEvent> {
  /** Resolves however the turn ends, whether or not the events are read. */
  readonly result: Promise<ResultEvent>
}

export interface Session {
  readonly id: string
  /** A prompt that is made while another runs waits for it. */
  prompt(query: string, options?: PromptOptions): Turn
  /** Cancels a running turn, and ends all that the session started. */
  close(): Promise<void>
}
