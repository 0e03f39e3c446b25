import { Either } from "effect"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { chatFlags } from "../../src/cli/chat-flags.ts"
import { firstWordAt, tokenize, withOptionalValues } from "../../src/cli/tokens.ts"
import { forAll, textOf } from "../support/properties.ts"

const word = fc.oneof(
  fc.string({ unit: "binary" }),
  textOf(["-", "--", "q", "Q", "=", "chat", "model", "__proto__", "\n", " "], 4),
)

test("any query survives, in each spelling, among other flags", () =>
  forAll([word, fc.shuffledSubarray([["-w"], ["-m", "chat"], ["--yolo"], ["-s", "a"]])], (query, others) => {
    for (const spelling of [["-q", query], ["-Qq", query], [`--query=${query}`]]) {
      const argv = [...others.flat(), ...spelling, "chat"]
      expect(Either.getOrThrow(tokenize(argv, chatFlags)).flags.get("--query")).toEqual([query])
      expect(firstWordAt(argv, chatFlags)).toBe(argv.length - 1)
    }
  }))

test("no arguments make the tokenizer throw", () =>
  forAll([fc.array(word, { maxLength: 6 })], (argv) => expect(() => tokenize(argv, chatFlags)).not.toThrow()))

test.each([
  ["-c", "-c"],
  ["-c chat -q x", "-c chat -q x"],
  ["-c name chat", "--resume=name chat"],
  ["chat -Qc doctor -q x", "chat -Q --resume=doctor -q x"],
  ["chat --continue=name", "chat --resume=name"],
  ["--oneshot task -m m", "--prompt=task -m m"],
  ["chat --oneshot -q -c", "chat --oneshot -q -c"],
  ["doctor -c x", "doctor -c x"],
])("hermes %s", (typed, meant) =>
  expect(withOptionalValues(typed.split(" "), chatFlags, ["chat", "doctor"]).join(" ")).toBe(meant),
)
