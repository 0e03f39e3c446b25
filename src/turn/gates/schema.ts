import { Ajv, type AnySchema, type ValidateFunction } from "ajv"
import { Ajv2019 } from "ajv/dist/2019.js"
import { Ajv2020 } from "ajv/dist/2020.js"
import { fullFormats } from "ajv-formats/dist/formats.js"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { isRecord } from "effect/Predicate"
import { messageOf } from "../../domain/failure.ts"
import { parseJson } from "../../domain/json.ts"
import type { Answer, Gate, Objection } from "./gate.ts"

const ERRORS_SHOWN = 10

const compile = (schema: unknown): ValidateFunction => {
  if (typeof schema === "boolean") return new Ajv().compile(schema)
  if (!isRecord(schema)) throw new Error("it must be a JSON object")
  const { $schema: draft = "", $async: _, ...rest } = schema
  const options = { allErrors: true, strict: false, logger: false, formats: fullFormats } as const
  const isOlder = /draft-0[4-7]/.test(String(draft)) || (draft === "" && /"items":\[/.test(JSON.stringify(rest)))
  const ajv = isOlder ? new Ajv(options) : /2019/.test(String(draft)) ? new Ajv2019(options) : new Ajv2020(options)
  return ajv.compile(rest satisfies AnySchema)
}

/** The answer itself, or the one code block in it. */
const jsonIn = (text: string): string => {
  const [, block, ...rest] = text.split(/^[ \t]*```\w*[ \t]*\r?$/m)
  const inline = text.trim().match(/^```(?:json)?([\s\S]*)```$/i)?.[1]
  return (parseJson(text) !== undefined ? text : rest.length === 1 ? (block ?? "") : (inline ?? text)).trim()
}

const judge = (validate: ValidateFunction, answer: Answer): Either.Either<Answer, Objection> => {
  const text = jsonIn(answer.text)
  const structured = parseJson(text)
  if (structured !== undefined && validate(structured)) return Either.right({ text, structured })
  const errors = (validate.errors ?? [])
    .slice(0, ERRORS_SHOWN)
    .map(({ instancePath, message, params }) => `${instancePath || "/"} ${message} ${JSON.stringify(params)}`)
  const problem = structured === undefined ? "it is not JSON" : errors.join("; ")
  return Either.left({
    error: `The answer does not match the output schema: ${problem}.`,
    feedback: `Your answer does not match the schema: ${problem}. Answer again, with the JSON alone.`,
  })
}

/** `--output-schema`. Throws a sentence if the text of the file at `path` is no usable schema. */
export const schemaGate = (source: string, path: string): Gate => {
  try {
    const schema: unknown = JSON.parse(source)
    const validate = compile(schema)
    return {
      reason: "schema",
      notice: `Your final answer must be JSON alone, valid against this JSON Schema: ${JSON.stringify(schema)}`,
      check: (answer) => Effect.sync(() => judge(validate, answer)),
    }
  } catch (error) {
    throw new Error(`${path} is not a usable JSON Schema: ${messageOf(error)}.`)
  }
}
