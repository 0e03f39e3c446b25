import * as Args from "@effect/cli/Args"
import * as JSONSchema from "effect/JSONSchema"
import { isRecord } from "effect/Predicate"
import { StreamEvent } from "../../domain/wire.ts"
import { writeOut } from "../../sinks/stdio.ts"
import { type Command, defineTask } from "../command.ts"

/** Later versions may add fields, so the schema allows them. Effect gives each `unknown` the same `$id`, which validators refuse. */
const streamSchema = (): string => {
  const definitions = {}
  const root = JSONSchema.fromAST(StreamEvent.ast, { definitions, additionalPropertiesStrategy: "allow" })
  const document = {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "StreamEvent",
    ...root,
    $defs: definitions,
  }
  return JSON.stringify(
    document,
    (_, value: unknown) => (isRecord(value) && value.$id === "/schemas/unknown" ? {} : value),
    2,
  )
}

export const schema: Command = defineTask({
  summary: "Print the JSON Schema of one line of --format stream-json",
  flags: {},
  args: Args.none,
  run: () => writeOut(`${streamSchema()}\n`),
})
