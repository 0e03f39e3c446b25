import { Either } from "effect"
import { expect, test } from "vitest"
import { opensCall } from "../../src/model/call-markup.ts"
import { writtenCalls } from "../../src/turn/calls/written.ts"

const tools = [{ name: "write_file", description: "", parameters: { type: "object" } }]

test.each([
  '[write_file(path="o", content="x")]',
  '<|python_start|>[write_file(path="o", content="(x)\\n")]<|python_end|>',
  'write_file(\n  path="o",\n  content="x",\n)\n',
])("a reply that is a call in Python goes back to the model: %j", (text) => {
  expect(opensCall(text)).toBe(true)
  expect(writtenCalls(text, tools)).toEqual(Either.left(expect.stringContaining("written as Python")))
})

test.each(['print(end="x")', 'I ran write_file(path="o")', 'write_file(path="o") is what failed.'])(
  "other Python is prose: %j",
  (text) => expect(writtenCalls(text, tools)).toEqual(Either.right([])),
)
