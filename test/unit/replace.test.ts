import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { nearestPassage } from "../../src/tools/nearest.ts"
import { replaceIn } from "../../src/tools/replace.ts"
import { forAll, textOf } from "../support/properties.ts"

const replaced = (file, old, replacement, all = false) => {
  const result = replaceIn(Buffer.from(file), old, replacement, all)
  return result.content?.toString() ?? result._tag
}

test("every byte outside a unique match stays, whatever the bytes are", () =>
  forAll([fc.uint8Array(), fc.uint8Array(), textOf(["$&", "é", "\\1", " "])], (before, after, replacement) => {
    const around = (middle) => Buffer.concat([before, Buffer.from(middle), after])
    expect(replaceIn(around("«the old text»"), "«the old text»", replacement, false).content).toEqual(
      around(replacement),
    )
  }))

test("an edit to a CRLF file is the same edit as to its LF twin", () => {
  const text = textOf(["a", "b", "\n", " "], 12)
  forAll([text, text, text, fc.boolean()], (lines, old, replacement, all) => {
    const file = `${lines}\n`
    expect(replaced(file.replaceAll("\n", "\r\n"), old, replacement, all)).toBe(
      replaced(file, old, replacement, all).replaceAll("\n", "\r\n"),
    )
  })
})

test("with an exact match, replace_all is split and join", () =>
  forAll(
    [textOf(["a", "b", "\n"]), fc.constantFrom("a", "aa", "a\nb"), textOf(["a", "c"], 3)],
    (rest, old, replacement) =>
      expect(replaced(old + rest, old, replacement, true)).toBe((old + rest).split(old).join(replacement)),
  ))

test("no input throws, and loose matching removes nothing but the text asked for and blanks", () => {
  const text = textOf(["a", "à", "\n", "\r\n", " ", "\t", "\ufeff"], 14)
  const inked = (value) => value.replace(/[ \t\r\n]/g, "").length
  forAll([text, text, fc.boolean()], (file, old, all) => {
    const result = replaceIn(Buffer.from(file), old, "", all)
    if (result._tag === "Replaced")
      expect(inked(result.content.toString())).toBe(inked(file) - result.count * inked(old))
    else expect(() => nearestPassage(file, old)).not.toThrow()
  })
})

test.each([
  ["\tif a:\n\t\tb\nc\n", "if a:\n    b", "if a:\n    d\n    e", "\tif a:\n\t\td\n\t\te\nc\n"],
  ["a  \nb\nc\n", "a\nb\n", "", "c\n"],
  ["x = 1\n  x = 1 \n", "x = 1\n", "y\n", "y\n  x = 1 \n"],
  ["if a:\n  b\nc\n", "if a:\n b\n c", "z", "NotFound"],
  ["aaa", "aa", "b", "Ambiguous"],
  ["a \nb\n a\n b \n", "a\nb", "z", "Ambiguous"],
])("in %j, %j to %j gives %j", (file, old, replacement, result) =>
  expect(replaced(file, old, replacement)).toBe(result),
)
