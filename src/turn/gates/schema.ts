import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { compileSchema } from "../../config/json-schema.ts"
import { messageOf } from "../../domain/failure.ts"
import { parseJson } from "../../domain/json.ts"
import type { Answer, Gate, Objection } from "./gate.ts"

/** The answer itself, or the one code block in it. */
const jsonIn = (text: string): string => {
  const [, block, ...rest] = text.split(/^[ \t]*```\w*[ \t]*\r?$/m)
  const inline = text.trim().match(/^```(?:json)?([\s\S]*)```$/i)?.[1]
  return (parseJson(text) !== undefined ? text : rest.length === 1 ? (block ?? "") : (inline ?? text)).trim()
}

const judge = (problemIn: (value: unknown) => string | undefined, answer: Answer): Either.Either<Answer, Objection> => {
  const text = jsonIn(answer.text)
  const structured = parseJson(text)
  const problem = structured === undefined ? "it is not JSON" : problemIn(structured)
  if (problem === undefined) return Either.right({ text, structured })
  return Either.left({
    error: `The answer does not match the output schema: ${problem}.`,
    feedback: `Your answer does not match the schema: ${problem}. Answer again, with the JSON alone.`,
  })
}

/** `--output-schema`. Throws a sentence if the text of the file at `path` is no usable schema. */
export const schemaGate = (source: string, path: string): Gate => {
  try {
    const schema: unknown = JSON.parse(source)
    const problemIn = compileSchema(schema)
    return {
      reason: "schema",
      notice: `Your final answer must be JSON alone, valid against this JSON Schema: ${JSON.stringify(schema)}`,
      check: (answer) => Effect.sync(() => judge(problemIn, answer)),
    }
  } catch (error) {
    throw new Error(`${path} is not a usable JSON Schema: ${messageOf(error)}.`)
  }
}
