import { isRecord } from "effect/Predicate"
import type { ToolSpec } from "../../domain/message.ts"

// A provider refuses every request of a run for one schema that it doesn't like, though JSON Schema allows it. The server
// still checks each call against its own, so loosening ours loses nothing.

type JsonSchema = Readonly<Record<string, unknown>>

interface Shape {
  readonly properties: JsonSchema
  readonly required: ReadonlyArray<string>
}

const REFUSED_AT_ROOT = ["anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref", "$schema", "required"]
const NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"]
const INNER_SCHEMAS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"]

const recordOf = (value: unknown): JsonSchema => (isRecord(value) ? value : {})
const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])
const mapValues = (record: JsonSchema, change: (value: unknown, key: string) => unknown): JsonSchema =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]))

const referredTo = (root: JsonSchema, reference: unknown): unknown =>
  typeof reference === "string" && reference.startsWith("#/")
    ? reference
        .split("/")
        .slice(1)
        .reduce((at: unknown, key) => recordOf(at)[key], root)
    : undefined

/** A property that the branches describe differently may be any of those. */
const propertiesOf = (shapes: ReadonlyArray<Shape>): JsonSchema => {
  const kinds = new Map<string, Map<string, unknown>>()
  for (const [name, schema] of shapes.flatMap(({ properties }) => Object.entries(properties)))
    kinds.set(name, (kinds.get(name) ?? new Map<string, unknown>()).set(JSON.stringify(schema), schema))
  return Object.fromEntries(
    Array.from(kinds, ([name, each]) => [name, each.size > 1 ? { anyOf: [...each.values()] } : [...each.values()][0]]),
  )
}

/** One object that takes whatever any branch does. */
const shapeOf = (root: JsonSchema): Shape => {
  const seen = new Map<unknown, Shape>()
  const visit = (schema: unknown): Shape => {
    const known = seen.get(schema)
    const nothing = { properties: {}, required: [] }
    if (known || !isRecord(schema)) return known ?? nothing
    seen.set(schema, nothing)
    const own = {
      properties: recordOf(schema.properties),
      required: listOf(schema.required).filter((name) => typeof name === "string"),
    }
    const parts = [own, ...[...listOf(schema.allOf), referredTo(root, schema.$ref)].map(visit)]
    const choices = [...listOf(schema.anyOf), ...listOf(schema.oneOf)].map(visit)
    const inEvery =
      choices[0]?.required.filter((name) => choices.every(({ required }) => required.includes(name))) ?? []
    const shape = {
      properties: propertiesOf([...parts, ...choices]),
      required: [...new Set([...parts.flatMap(({ required }) => required), ...inEvery])],
    }
    seen.set(schema, shape)
    return shape
  }
  return visit(root)
}

/** OpenAI refuses a list that doesn't say what it holds. */
const withItems = (schema: unknown): unknown => {
  if (Array.isArray(schema)) return schema.map(withItems)
  if (!isRecord(schema)) return schema
  const mended = mapValues(schema, (value, key) => {
    if (NAMED_SCHEMAS.includes(key)) return mapValues(recordOf(value), withItems)
    return INNER_SCHEMAS.includes(key) ? withItems(value) : value
  })
  return [schema.type].flat().includes("array") ? { items: {}, ...mended } : mended
}

/** What the model is shown of a tool's input schema, or nothing if its arguments are not an object. */
export const parametersOf = (inputSchema: unknown): ToolSpec["parameters"] | undefined => {
  const root = recordOf(withItems(inputSchema))
  if (![root.type ?? "object"].flat().includes("object")) return undefined
  const { properties, required } = shapeOf(root)
  // A draft-7 tuple is not valid in the dialect that providers assume.
  const hasTuple = JSON.stringify(root).includes('"items":[')
  return {
    ...Object.fromEntries(Object.entries(root).filter(([keyword]) => !REFUSED_AT_ROOT.includes(keyword))),
    ...(hasTuple && { $schema: root.$schema ?? "http://json-schema.org/draft-07/schema#" }),
    type: "object",
    properties,
    ...(required.length > 0 && { required }),
  }
}

/** Anthropic refuses an argument named like `$filter` or `ids[]`. Such a one is shown under a plain name. */
export const withPlainNames = (
  parameters: ToolSpec["parameters"],
): { readonly shown: ToolSpec["parameters"]; readonly restore: (given: JsonSchema) => JsonSchema } => {
  const properties = recordOf(parameters.properties)
  const plain = new Map(
    Object.keys(properties).flatMap((name, at) =>
      /^[\w.-]{1,64}$/.test(name) ? [] : [[name, `${name.replace(/[^\w.-]/g, "").slice(0, 56)}_${at}`]],
    ),
  )
  const own = new Map(Array.from(plain, ([name, shown]) => [shown, name]))
  const renamed = (record: JsonSchema, names: ReadonlyMap<string, string>): JsonSchema =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [names.get(name) ?? name, value]))
  const required = listOf(parameters.required).map((name) => plain.get(String(name)) ?? name)
  return {
    shown: { ...parameters, properties: renamed(properties, plain), ...(required.length > 0 && { required }) },
    restore: (given) => renamed(given, own),
  }
}
