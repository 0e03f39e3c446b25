import { expect, test } from "vitest"
import { parametersOf, withPlainNames } from "../../src/tools/mcp/parameters.ts"
import { readResult } from "../../src/tools/mcp/result.ts"

const text = { type: "string" }

test("the branches at a schema's root become one object, which requires what all of them do", () => {
  const $defs = { byFile: { properties: { kind: { const: "b" }, file: text }, required: ["kind", "file"] } }
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    $defs,
    allOf: [{ properties: { id: text }, required: ["id"] }],
    oneOf: [{ properties: { kind: { const: "a" }, url: text }, required: ["kind", "url"] }, { $ref: "#/$defs/byFile" }],
  }
  expect(parametersOf(schema)).toEqual({
    $defs,
    type: "object",
    properties: { id: text, kind: { anyOf: [{ const: "a" }, { const: "b" }] }, url: text, file: text },
    required: ["id", "kind"],
  })
})

test("a schema that refers to itself, or says nothing, is an empty object", () => {
  expect(parametersOf({ $ref: "#/$defs/a", $defs: { a: { $ref: "#/$defs/a" } } }).properties).toEqual({})
  expect(parametersOf(undefined)).toEqual({ type: "object", properties: {} })
})

test("a tuple keeps its dialect, and a list gets its items", () => {
  const properties = { pair: { type: "array", items: [text, text] }, type: { type: "array" } }
  const parameters = parametersOf({ $schema: "seven", properties })
  expect(parameters.$schema).toBe("seven")
  expect(parameters.properties.type).toEqual({ type: "array", items: {} })
})

test("an argument whose name a provider would refuse is shown under another, and sent under its own", () => {
  const { shown, restore } = withPlainNames({
    type: "object",
    properties: { $top: text, top: text },
    required: ["$top"],
  })
  expect(shown).toEqual({ type: "object", properties: { top_0: text, top: text }, required: ["top_0"] })
  expect(restore({ top_0: "a", top: "b" })).toEqual({ $top: "a", top: "b" })
})

const said = (words) => [{ type: "text", text: words }]

test.each([
  [{ content: said("Two."), structuredContent: { a: [1, 2] } }, 'Two.\n{"a":[1,2]}'],
  [{ content: said('{ "a": 1, "b": 2 }'), structuredContent: { b: 2, a: 1 } }, '{ "a": 1, "b": 2 }'],
  [{ content: said("hi"), structuredContent: { result: "hi" } }, "hi"],
  [{ content: [{ type: "video" }, ...said("ok")] }, '{"type":"video"}\nok'],
])("the result %j reads %j", (result, shown) => expect(readResult(result, true).text).toBe(shown))

test("an image goes to a model that can see", () => {
  const result = { content: [{ type: "image", mimeType: "image/png", data: btoa("GIF89a") }] }
  expect(readResult(result, true).images).toEqual([{ mediaType: "image/gif", base64: btoa("GIF89a") }])
  expect(readResult(result, false)).toMatchObject({ images: [], text: expect.stringContaining("not shown") })
})
