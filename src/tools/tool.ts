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
import type { Aliases, Arguments } from "./arguments.ts"
import { withOwnNames, withPlainTypes } from "./arguments.ts"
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
  /** The arguments as they will be used, which `call.arguments` may spell in another way. */
  readonly input: Arguments
  readonly action: Action
  readonly output: Capture
}

/** Hooks, approval, the policy and checkpoints: each may stop a step, or do something around it. */
export type ToolMiddleware = (step: Step, next: ToolEffect) => ToolEffect

export interface Prepared {
  /** The decoded arguments. Left out, they are the call's own. */
  readonly input?: Arguments
  readonly action: Action
  readonly run: (output: Capture, call: ToolCall) => ToolEffect
}

export interface Tool extends ToolSpec {
  /** Calls of such tools may run side by side. */
  readonly isReadOnly: boolean
  /** Not given to a sub-agent. */
  readonly isParentOnly?: boolean
  readonly prepare: (input: Arguments) => Either.Either<Prepared, ToolError>
}

interface Definition<Fields extends Schema.Struct.Fields> {
  readonly name: string
  readonly description: string
  readonly isReadOnly?: boolean
  readonly isParentOnly?: boolean
  readonly aliases?: Aliases
  /** For other agents' arguments that differ in more than their name. It can say what is wrong instead. */
  readonly translate?: (given: Arguments) => Either.Either<Arguments, string>
  readonly input: Schema.Struct<Fields> & Schema.Schema<Schema.Struct.Type<Fields>, Schema.Struct.Encoded<Fields>>
  readonly action?: (input: Schema.Struct.Type<Fields>) => Action
  readonly run: (input: Schema.Struct.Type<Fields>, output: Capture, call: ToolCall) => ToolEffect
}

const problemsIn = (error: ParseResult.ParseError): string => {
  const firstForEach = new Map(
    ParseResult.ArrayFormatter.formatErrorSync(error)
      .toReversed()
      .map(({ _tag, path, message }) => [path.join("."), _tag === "Unexpected" ? "no such argument" : message]),
  )
  return Array.from(firstForEach, ([path, message]) => `${path}: ${message.slice(0, 200)}`).join("; ")
}

/** Each session defines its tools anew, from the same Schemas. */
const jsonSchemas = new WeakMap<object, JSONSchema.JsonSchema7>()

/** One Schema gives a tool its decoder, its JSON Schema and the type of its input. */
export const defineTool = <Fields extends Schema.Struct.Fields>(definition: Definition<Fields>): Tool => {
  const { name, description, isReadOnly = false, isParentOnly = false } = definition
  const { aliases = {}, translate = Either.right, action, run } = definition
  const { ast } = definition.input
  const json = jsonSchemas.get(ast) ?? JSONSchema.fromAST(ast, { definitions: {} })
  jsonSchemas.set(ast, json)
  const { properties = {}, required = [] } = "properties" in json ? json : {}
  const names = Object.keys(properties)
  const decode = Schema.decodeUnknownEither(definition.input, { errors: "all", onExcessProperty: "error" })
  return {
    name,
    description,
    isReadOnly,
    isParentOnly,
    parameters: { type: "object", properties, required },
    prepare: (given) =>
      withOwnNames(given, names, aliases).pipe(
        Either.flatMap((named) => translate(withPlainTypes(named, properties))),
        Either.flatMap((input) =>
          Either.mapBoth(decode(input), {
            onLeft: problemsIn,
            onRight: (args): Prepared => ({
              input,
              action: action?.(args) ?? { _tag: "Inert" },
              run: (output, call) => run(args, output, call),
            }),
          }),
        ),
        Either.mapLeft(
          (problems) =>
            new ToolError({
              message: `Bad arguments (${problems}), so nothing was done. ${name} takes: ${names.join(", ")}.`,
            }),
        ),
      ),
  }
}

export const described = <S extends Schema.Annotable.All>(schema: S, description: string): Schema.Annotable.Self<S> =>
  Schema.annotations(schema, { description })
