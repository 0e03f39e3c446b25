import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as JSONSchema from "effect/JSONSchema"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import type { Capture } from "../backend/capture.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import type { SystemError } from "../domain/errors.ts"
import type { Events, FileEdit } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { Image, ToolCall, ToolSpec } from "../domain/message.ts"
import type { Processes } from "../host/processes.ts"
import type { Toolbox } from "./toolbox.ts"

/** Goes back to the model as an error result. The message says what to do next. */
export class ToolError extends Data.TaggedError("ToolError")<{
  readonly message: string
  /** The policy rule behind a refusal. */
  readonly denial?: string
}> {}

/** What a call is about to do, for the policy and the checkpoints to judge. Paths are absolute. */
export type Action =
  | { readonly _tag: "Read"; readonly path: string }
  | { readonly _tag: "Write"; readonly path: string }
  | { readonly _tag: "Command"; readonly command: string; readonly cwd: string }
  /** May change any file. */
  | { readonly _tag: "Opaque" }
  /** Changes no file of the workspace. */
  | { readonly _tag: "Inert" }

export interface Done {
  /** Follows whatever the tool wrote to its capture. */
  readonly text: string
  readonly edit?: FileEdit | undefined
  readonly images?: ReadonlyArray<Image> | undefined
}

/** What a turn gives to its tools, middleware and gates. */
export type TurnServices = Events | Cancellation | Processes | Toolbox

/** A `Failure` ends the turn; the other errors are the model's to deal with. */
export type ToolEffect = Effect.Effect<Done, ToolError | SystemError | Failure, TurnServices>

/** A call whose arguments are decoded, and which is about to run. */
export interface Step {
  readonly call: ToolCall
  readonly action: Action
  readonly output: Capture
}

/** Hooks, approval, the policy and checkpoints: each may stop a step, or do something around it. */
export type ToolMiddleware = (step: Step, next: ToolEffect) => ToolEffect

export interface Prepared {
  readonly action: Action
  readonly run: (output: Capture, call: ToolCall) => ToolEffect
}

export interface Tool extends ToolSpec {
  /** Calls of such tools may run side by side. */
  readonly isReadOnly: boolean
  readonly prepare: (input: Readonly<Record<string, unknown>>) => Either.Either<Prepared, ToolError>
}

interface Definition<Fields extends Schema.Struct.Fields> {
  readonly name: string
  readonly description: string
  readonly isReadOnly?: boolean
  readonly input: Schema.Struct<Fields> & Schema.Schema<Schema.Struct.Type<Fields>, Schema.Struct.Encoded<Fields>>
  readonly action?: (input: Schema.Struct.Type<Fields>) => Action
  readonly run: (input: Schema.Struct.Type<Fields>, output: Capture, call: ToolCall) => ToolEffect
}

/** One Schema gives a tool its decoder, its JSON Schema and the type of its input. */
export const defineTool = <Fields extends Schema.Struct.Fields>(definition: Definition<Fields>): Tool => {
  const { name, description, isReadOnly = false, input, action, run } = definition
  const json = JSONSchema.fromAST(input.ast, { definitions: {} })
  const { properties = {}, required = [] } = "properties" in json ? json : {}
  const decode = Schema.decodeUnknownEither(Schema.typeSchema(input))
  return {
    name,
    description,
    isReadOnly,
    parameters: { type: "object", properties, required },
    prepare: (raw) =>
      // Models send null for an argument that they mean to leave out.
      Either.mapBoth(
        decode(Object.fromEntries(Object.entries(raw).filter(([, value]) => value !== null)), { errors: "all" }),
        {
          onRight: (args) => ({
            action: action?.(args) ?? { _tag: "Inert" },
            run: (output, call) => run(args, output, call),
          }),
          onLeft: (error) => {
            const problems = new Map(
              ParseResult.ArrayFormatter.formatErrorSync(error)
                .toReversed()
                .map(({ path, message }) => [path.join("."), message]),
            )
            const listed = Array.from(problems, ([path, message]) => `${path}: ${message.slice(0, 200)}`).join("; ")
            return new ToolError({
              message: `Bad arguments (${listed}). ${name} takes: ${Object.keys(properties).join(", ")}.`,
            })
          },
        },
      ),
  }
}

export const described = <S extends Schema.Annotable.All>(schema: S, description: string): Schema.Annotable.Self<S> =>
  Schema.annotations(schema, { description })
