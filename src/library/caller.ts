import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Capture } from "../backend/capture.ts"
import { trying } from "../domain/errors.ts"
import { badConfig, messageOf } from "../domain/failure.ts"
import type { Extension } from "../session/toolkit.ts"
import { withPlainTypes } from "../tools/arguments.ts"
import type { Tool, ToolMiddleware } from "../tools/tool.ts"
import { ToolError } from "../tools/tool.ts"
import type { ToolDescription, ToolInput } from "./api.ts"
import type { EffectOptions, EffectTool } from "./effect-api.ts"

const DEFAULT_TIMEOUT_SECONDS = 180

/** The caller's code may throw or die as well as fail, and none of that is our defect. */
const guarded = <A>(
  work: () => Effect.Effect<A, unknown>,
  toError: (message: string) => ToolError,
): Effect.Effect<A, ToolError> =>
  Effect.catchAllCause(Effect.suspend(work), (cause) => toError(messageOf(Cause.squash(cause))))

const toolError = (message: string): ToolError => new ToolError({ message })

/** Compiling takes milliseconds, and a program gives the same tools to run after run. */
const validators = new WeakMap<object, (input: unknown) => string | undefined>()

const problemsWith = Effect.fnUntraced(function* (schema: ToolDescription["parameters"], input: ToolInput) {
  const { compileSchema } = yield* Effect.promise(() => import("../config/json-schema.ts"))
  const validate =
    validators.get(schema) ??
    (yield* trying(
      (why) => toolError(`The tool's parameters are no usable JSON Schema: ${why}.`),
      () => compileSchema(schema),
    ))
  validators.set(schema, validate)
  return validate(input)
})

const callerTool = ({
  name,
  description,
  parameters,
  readOnly = false,
  timeout = DEFAULT_TIMEOUT_SECONDS,
  ...tool
}: EffectTool): Tool => {
  const run = Effect.fnUntraced(function* (input: ToolInput, output: Capture) {
    const problems = yield* problemsWith(parameters, input)
    if (problems) return yield* toolError(`Bad arguments: ${problems}.`)
    const text: unknown = yield* Effect.timeoutFail(
      guarded(
        () => tool.execute(input),
        (why) => toolError(`${name} failed: ${why}`),
      ),
      { duration: timeout * 1000, onTimeout: () => toolError(`${name} gave no answer in ${timeout} s.`) },
    )
    if (typeof text !== "string") return yield* toolError(`${name} gave ${typeof text}, and not text.`)
    output.write(Buffer.from(text))
    return { text: "" }
  })
  return {
    name,
    description,
    parameters: { properties: {}, ...parameters, type: "object" },
    isReadOnly: readOnly,
    prepare: (given) => {
      const input = withPlainTypes(given, parameters.properties)
      return Either.right({
        input,
        action: { _tag: readOnly ? "Inert" : "Opaque" },
        run: (output) => run(input, output),
      })
    },
  }
}

/** To give up changes nothing, and a model that can't would apologise and be green. */
const approval = (approve: NonNullable<EffectOptions["approve"]>, tools: ReadonlyArray<Tool>): ToolMiddleware => {
  const exempt = new Set(["give_up", ...tools.flatMap(({ name, isReadOnly }) => (isReadOnly ? name : []))])
  const denial = (why: string): ToolError =>
    new ToolError({ message: `Denied (caller): ${why}. Nothing was run.`, denial: "caller" })
  return ({ call: { name }, input }, next) =>
    exempt.has(name)
      ? next
      : Effect.flatMap(
          guarded(
            () => approve({ name, input: structuredClone(input) }),
            (why) => denial(`the approval failed (${why})`),
          ),
          (isApproved) => (isApproved === true ? next : denial("the caller did not approve this call")),
        )
}

/** The caller's own tools, its output schema and its veto. The veto comes last, so it is not asked about what the policy denies. */
export const callerExtension = ({ tools: own = [], approve, outputSchema }: EffectOptions): Extension =>
  Effect.fnUntraced(function* (toolkit) {
    const tools = [
      ...toolkit.tools.filter(({ name }) => !own.some((tool) => tool.name === name)),
      ...own.map(callerTool),
    ]
    const schemas = outputSchema && (yield* Effect.promise(() => import("../turn/gates/schema.ts")))
    const gates = schemas
      ? [yield* trying(badConfig, () => schemas.schemaGate(JSON.stringify(outputSchema), "outputSchema"))]
      : []
    return {
      ...toolkit,
      tools,
      gates: [...gates, ...toolkit.gates],
      guards: [...toolkit.guards, ...(approve ? [approval(approve, tools)] : [])],
    }
  })
