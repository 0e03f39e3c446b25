import * as Schema from "effect/Schema"

export const Image = Schema.Struct({
  mediaType: Schema.Literal("image/png", "image/jpeg", "image/gif", "image/webp"),
  base64: Schema.String,
})
export type Image = typeof Image.Type

/** `arguments` is the model's own text, which need not be valid JSON. */
export const ToolCall = Schema.Struct({ id: Schema.String, name: Schema.String, arguments: Schema.String })
export type ToolCall = typeof ToolCall.Type

export const UserMessage = Schema.Struct({
  role: Schema.Literal("user"),
  /** A task comes from the caller; a note is the harness speaking. */
  kind: Schema.Literal("task", "note"),
  content: Schema.String,
  /** How much of a stored task is the caller's. The rest is what we added. */
  asked: Schema.optional(Schema.Number),
  images: Schema.optional(Schema.Array(Image)),
})
export type UserMessage = typeof UserMessage.Type

export const AssistantMessage = Schema.Struct({
  role: Schema.Literal("assistant"),
  content: Schema.String,
  calls: Schema.Array(ToolCall),
  /** Data in one dialect's own shape, which goes back only to the `origin` that made it. */
  reasoning: Schema.optional(Schema.Struct({ origin: Schema.String, data: Schema.Unknown })),
})
export type AssistantMessage = typeof AssistantMessage.Type

export const ToolMessage = Schema.Struct({
  role: Schema.Literal("tool"),
  callId: Schema.String,
  name: Schema.String,
  content: Schema.String,
  isError: Schema.Boolean,
  images: Schema.optional(Schema.Array(Image)),
})
export type ToolMessage = typeof ToolMessage.Type

export type Message = UserMessage | AssistantMessage | ToolMessage

export interface ToolSpec {
  readonly name: string
  readonly description: string
  /** A JSON Schema. */
  readonly parameters: { readonly type: "object"; readonly [keyword: string]: unknown }
}
