import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { nearestPassage } from "../../src/tools/edit/nearest.ts"
import { replaceIn } from "../../src/tools/edit/replace.ts"
import { forAll, textOf } from "../support/properties.ts"

const replace = (file, old, replacement, all) => replaceIn(file, Buffer.from(old), Buffer.from(replacement), all)

const replaced = (file, old, replacement, all = false) => {
  const result = replace(Buffer.from(file), old, replacement, all)
  return result.content?.toString() ?? result._tag
}

test("every byte outside a unique match stays, whatever the bytes are", () =>
  forAll([fc.uint8Array(), fc.uint8Array(), textOf(["$&", "é", "\\1", " "])], (before, after, replacement) => {
    const around = (middle) => Buffer.concat([before, Buffer.from(middle), after])
    expect(replace(around("«the old text»"), "«the old text»", replacement, false).content).toEqual(around(replacement))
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
    const result = replace(Buffer.from(file), old, "", all)
    if (result._tag === "Replaced")
      expect(inked(result.content.toString())).toBe(inked(file) - result.count * inked(old))
    else expect(() => nearestPassage(file, old)).not.toThrow()
  })
})

test.each([
  ["\tif a:\n\t\tb\nc\n", "if a:\n    b", "if a:\n    d\n    e", "\tif a:\n\t\td\n\t\te\nc\n"],
  ["a  \nb\nc\n", "a\nb\n", "", "c\n"],
  ["x = 1\n  x = 1 \n", "x = 1\n", "y\n", "y\n  x = 1 \n"],
  ["if a:\n  b\nc\n", "if a:\n b\n c", "z", "Misindented"],
  ["        x\n        y\n", "    x\n    y", "    x\n\ndef g:\n    z", "        x\n\n    def g:\n        z\n"],
  ["    s:\n      - x\n", "        s:\n          - x", "        s:\n      b:", "    s:\n  b:\n"],
  ["a\nb\n", "    a\n    b", "    a\nb", "Misindented"],
  ["\t\ta\n\t\tb\n", "a\nb", "if a {\n    b\n}", "\t\tif a {\n\t\t\tb\n\t\t}\n"],
  ["\ta\n\tb\n", "a\nb", "a(\n     b)", "Misindented"],
  ["a:\n  b\n", "a:\n    b", "a:\n    b:\n        c", "a:\n  b:\n    c\n"],
  ["        x\n", "    x", "    x\n    y", "Misindented"],
  ["        x\n", "    x", "    y", "        y\n"],
  ["all:\n\tcc\n", "all:", "all:\n    echo", "Misindented"],
  ["all:\n\tcc\n", "\tcc", "    cc\n    ld", "all:\n    cc\n    ld\n"],
  ["a:\n  b\n", "a:", "a:\n\tc", "Misindented"],
  ["aaa", "aa", "b", "Ambiguous"],
  ["a \nb\n a\n b \n", "a\nb", "z", "Ambiguous"],
])("in %j, %j to %j gives %j", (file, old, replacement, result) =>
  expect(replaced(file, old, replacement)).toBe(result),
)

test("however the model indents, a loose edit gives each line the depth that was meant", () => {
  const unit = fc.constantFrom("\t", "  ", "    ")
  const depths = fc.array(fc.nat(3), { minLength: 1, maxLength: 4 })
  forAll([unit, unit, fc.nat(2), depths], (own, written, base, newDepths) => {
    const block = (step, from, levels, name) =>
      levels.map((level, at) => `${step.repeat(from + level)}${name}${at}`).join("\n")
    const file = `${block(own, base, [1, 2], "old")} \n`
    const result = replaced(file, `${block(written, 0, [1, 2], "old")}\n`, block(written, 0, newDepths, "new"))
    expect(result).toBe(block(own, base, newDepths, "new"))
  })
})
