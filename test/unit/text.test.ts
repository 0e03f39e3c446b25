import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { makeMasker } from "../../src/config/mask.ts"
import { matchesGlob } from "../../src/domain/glob.ts"
import { clip, printable } from "../../src/domain/text.ts"
import { cuts, forAll, splitAt, textOf } from "../support/properties.ts"

test("masking a stream gives what masking the whole would, with no half of a pair in any piece", () => {
  const masker = makeMasker(["abab", "abc", "bca🚀"].map((value, at) => ({ name: `N${at}`, value })))
  forAll([textOf(["a", "b", "c", "ab", "🚀", " "], 30), cuts], (text, places) => {
    const stream = masker.stream()
    const pieces = [...splitAt(text, places).map(stream.push), stream.end("whole")]
    expect([pieces.join(""), pieces.every((piece) => piece.isWellFormed())]).toEqual([masker.text(text), true])
  })
})

test("a secret is known inside JSON and line by line, and a cut stream gives away no long start of it", () => {
  const masker = makeMasker([
    { name: "A", value: 'pass"word-12345' },
    { name: "B", value: "first-line-of-the-key\nsecond-line-of-the-key" },
  ])
  expect(masker.text(`${JSON.stringify('pass"word-12345')} 2|second-line-of-the-key`)).toBe('"[masked:A]" 2|[masked:B]')
  const stream = masker.stream()
  expect(stream.push('is pass"word-1') + stream.end("cut")).toBe("is ")
})

test("clip keeps both ends, whole characters, and the limit", () =>
  forAll([textOf(["a", "🚀", "é"], 60), fc.integer({ min: 3, max: 30 })], (text, limit) => {
    const [head, tail = ""] = clip(text, limit, "|").split("|")
    expect([...clip(text, limit, "|")]).toHaveLength(Math.min(limit, [...text].length))
    expect(text.startsWith(head) && text.endsWith(tail) && head.isWellFormed() && tail.isWellFormed()).toBe(true)
  }))

test("printable text holds no control character but newline and tab", () =>
  forAll([textOf(["\x1b", "[", "]", "2J", "\x07", "\x9b", "\r", "\n", "\b", "\u202e", "a"])], (text) =>
    expect(printable(text)).toMatch(/^[ -~\n]*$/),
  ))

test("a glob matches as the same regular expression would", () =>
  forAll([textOf(["a", "B", "*", "?", "[ab]", "[!a]", "."], 6), textOf(["a", "b", "/", "."], 8)], (glob, text) => {
    const pattern = glob.replaceAll(".", "\\.").replaceAll("?", ".").replaceAll("*", ".*").replaceAll("!", "^")
    expect(matchesGlob(glob, text)).toBe(new RegExp(`^${pattern}$`, "i").test(text))
  }))

test("any text is a usable glob", () =>
  forAll([textOf([..."[]!-\\^a(z🚀"]), fc.string()], (glob, text) =>
    expect(matchesGlob(glob, text)).toBeTypeOf("boolean"),
  ))
