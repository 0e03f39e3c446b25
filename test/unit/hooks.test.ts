import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { readAnswer } from "../../src/hooks/answer.ts"
import { splitWords } from "../../src/hooks/words.ts"
import { forAll, textOf } from "../support/properties.ts"

test("quoted words come back as they were", () => {
  const quotings = [(word) => `'${word.replaceAll("'", "'\\''")}'`, (word) => `"${word.replace(/["\\]/g, "\\$&")}"`]
  forAll([fc.array(textOf(["a", " ", "'", '"', "\\", "$", "|", "\n"])), fc.constantFrom(...quotings)], (words, quote) =>
    expect(splitWords(words.map(quote).join("  "))).toEqual(words),
  )
})

test("whatever a guard prints first, its last line blocks, with a reason of bounded size", () => {
  forAll(
    [fc.string({ unit: "binary" }), fc.jsonValue(), fc.constantFrom("action", "decision")],
    (noise, reason, key) => {
      const { objection } = readAnswer(
        "pre_tool_call",
        `log: ${noise}\n${JSON.stringify({ [key]: "block", reason })}\r\n`,
        String,
      )
      expect(objection.length).toBeGreaterThan(0)
    },
  )
  expect(readAnswer("post_tool_call", JSON.stringify({ context: "x".repeat(1e5) }), String).context).toHaveLength(8000)
})

test("no other output objects, or throws", () => {
  forAll([fc.oneof(fc.json(), fc.string({ unit: "binary" }))], (text) =>
    expect(readAnswer("pre_tool_call", text, String).objection).toBeUndefined(),
  )
  expect(readAnswer("pre_tool_call", '{"action":"continue"}', String).objection).toBeUndefined()
})
