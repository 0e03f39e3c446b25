import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { makeMasker } from "../../src/config/mask.ts"
import { anthropic } from "../../src/model/dialects/anthropic.ts"
import { chat } from "../../src/model/dialects/chat.ts"
import { responses } from "../../src/model/dialects/responses.ts"
import { Draft } from "../../src/model/draft.ts"
import { faultOf } from "../../src/model/fault.ts"
import { makeReplyParser } from "../../src/model/reply-parser.ts"
import { visibleText } from "../../src/model/visible-text.ts"
import { cuts, forAll, splitAt } from "../support/properties.ts"
import { DIALECTS, framesOf, sse } from "../support/wire.ts"

const dialects = { chat_completions: chat, anthropic_messages: anthropic, codex_responses: responses }

const read = (name, pieces) => {
  const draft = new Draft()
  const reader = dialects[name].reader(draft)
  const parser = makeReplyParser(draft, reader)
  for (const piece of pieces) parser.feed(Buffer.from(piece))
  parser.end()
  const text = draft.takeText()
  return {
    text,
    answer: draft.answer,
    calls: draft.calls,
    usage: draft.usage,
    reasoning: reader.reasoning(),
    fault: faultOf(draft, draft.answer ?? text)?.reason,
  }
}

const spoken = fc.record({
  text: fc.array(fc.string({ unit: "binary" }), { maxLength: 4 }).map((pieces) => ["é🚀", ...pieces]),
  calls: fc.array(
    fc.record({
      name: fc.constantFrom("a", "b"),
      args: fc.dictionary(fc.constantFrom("p", "q"), fc.string({ unit: "grapheme" })),
    }),
    { maxLength: 3 },
  ),
  thought: fc.constantFrom(undefined, "an idea"),
})

describe.each(DIALECTS)("%s", (name) => {
  test("however a stream is split and its lines end, the reply is what was sent", () =>
    forAll([spoken, cuts, fc.constantFrom("\n", "\r\n", "\r")], (reply, places, newline) => {
      const { content, closing } = framesOf[name](reply, 0)
      const whole = [": hello\n\n", ...content, ...closing].join("")
      const got = read(name, splitAt(Buffer.from(whole.replaceAll("\n", newline)), places))
      expect(got).toEqual(read(name, [whole]))
      expect(got.fault).toBe(undefined)
      expect(got.text).toEqual(reply.text.join(""))
      expect(got.usage.output).toBe(5)
      expect(got.calls.map((call) => [call.name, call.arguments])).toEqual(
        reply.calls.map((call) => [call.name, JSON.stringify(call.args)]),
      )
    }))

  test("no stream that is cut before the end of its end marker is usable", () =>
    forAll([spoken, fc.nat(), fc.nat(40), cuts], (reply, anywhere, nearEnd, places) => {
      const { content, closing } = framesOf[name](reply, 0)
      const needed = Buffer.from((content.join("") + closing[0]).trimEnd())
      for (const length of [anywhere % needed.length, needed.length - 1 - nearEnd])
        expect(read(name, splitAt(needed.subarray(0, length), places)).fault).toBe("stream_cut")
    }))

  test("a stream with any one value replaced, or any event lost, never throws", () =>
    forAll(
      [spoken, fc.nat(), fc.jsonValue({ maxDepth: 2 }), fc.nat(), fc.boolean()],
      (reply, place, junk, lost, isWhole) => {
        const { content, closing, whole } = framesOf[name](reply, 0)
        let seen = 0
        const spoil = (json) => JSON.stringify(JSON.parse(json), (_, value) => (seen++ === place % 150 ? junk : value))
        const frames = [...content, ...closing].map((frame) =>
          frame.replace(/data: (\{[^\n]*)/, (_, json) => `data: ${spoil(json)}`),
        )
        expect(() =>
          read(name, isWhole ? [spoil(JSON.stringify(whole))] : frames.toSpliced(lost % 40, 1)),
        ).not.toThrow()
      },
    ))

  test("a damaged event in the middle spoils the reply, though the stream ends properly", () => {
    const { content, closing } = framesOf[name]({ text: ["a", "b"] }, 0)
    expect(read(name, [...content.slice(0, -1), 'data: {"delta":"lo\n\n', content.at(-1), ...closing]).fault).toBe(
      "stream_cut",
    )
  })
})

const chatStream = (deltas, finish_reason = "stop") =>
  read("chat_completions", [
    ...deltas.map((delta) => sse({ choices: [{ delta }] })),
    sse({ choices: [{ finish_reason }] }),
  ])
const fragment = (index, id, name, args) => ({ tool_calls: [{ index, id, function: { name, arguments: args } }] })

test.each([
  [
    "no indexes",
    [
      [undefined, "1", "a", '{"x"'],
      [undefined, undefined, undefined, ":1}"],
      [undefined, "2", "b", "{}"],
    ],
  ],
  [
    "one index for all",
    [
      [0, "1", "a", '{"x":1}'],
      [0, "2", "b", "{}"],
    ],
  ],
  [
    "no ids",
    [
      [0, undefined, "a", '{"x":1}'],
      [1, undefined, "b", "{}"],
    ],
  ],
  [
    "neither",
    [
      [undefined, "", "a", '{"x":1}'],
      [undefined, "", "b", "{}"],
    ],
  ],
  [
    "one id for all",
    [
      [0, "1", "a", ""],
      [0, "1", "", '{"x":1}'],
      [1, "1", "b", ""],
      [1, "1", "", "{}"],
    ],
  ],
  [
    "interleaving",
    [
      [1, "1", "a", '{"x"'],
      [2, "2", "b", "{"],
      [1, "", "", ":1}"],
      [2, null, null, "}"],
    ],
  ],
  [
    "id and name on every fragment",
    [
      [0, "1", "a", '{"x"'],
      [0, "1", "a", ":1}"],
      [1, "2", "b", "{}"],
    ],
  ],
  [
    "a new id on every fragment",
    [
      [0, "1", "a", '{"x"'],
      [0, "7", undefined, ":1}"],
      [1, "2", "b", "{}"],
    ],
  ],
  [
    "the name after the id",
    [
      [0, "1", "", ""],
      [0, undefined, "a", '{"x":1}'],
      [1, "2", "b", "{}"],
    ],
  ],
  [
    "objects for arguments",
    [
      [0, "1", "a", { x: 1 }],
      [1, "2", "b", {}],
    ],
  ],
])("tool-call fragments with %s", (_, fragments) => {
  expect(
    chatStream(fragments.map((each) => fragment(...each))).calls.map((call) => call.name + call.arguments),
  ).toEqual(['a{"x":1}', "b{}"])
})

test.each([
  [[{ content: "a" }], "mystery", "stream_cut"],
  [[{ content: "a" }], "tool_calls", "stream_cut"],
  [[{ content: "a" }], "error", "server_error"],
  [[{ content: "a" }], "model_length", "context_overflow"],
  [[], "MALFORMED_FUNCTION_CALL", "malformed_call"],
  [[{ refusal: "No." }], "stop", "refusal"],
  [[{ reasoning_content: "hm" }], "stop", "empty_reply"],
  [
    [
      {
        content: [
          { type: "thinking", thinking: [] },
          { type: "text", text: "a" },
        ],
      },
    ],
    "STOP",
    undefined,
  ],
])("%j ending in %s is %s", (deltas, finish, fault) => expect(chatStream(deltas, finish).fault).toBe(fault))

test("OpenRouter's reasoning fragments are joined, and Gemini's late signature finds its call", () => {
  const detail = (fields) => ({
    reasoning_details: [{ type: "reasoning.text", index: 0, format: "anthropic-claude-v1", ...fields }],
  })
  const signature = { tool_calls: [{ extra_content: { google: "sig" } }] }
  const { reasoning } = chatStream([
    detail({ text: "a", signature: "" }),
    detail({ text: "b" }),
    detail({ signature: "s" }),
    fragment(0, "1", "a", "{}"),
    signature,
  ])
  expect(reasoning).toMatchObject({ details: [{ text: "ab", signature: "s" }], extras: [{ google: "sig" }] })
  expect(chatStream([detail({ text: "unsigned" })]).reasoning).toBeUndefined()
})

test("commentary is not the answer", () => {
  const message = (phase, text) => ({ type: "message", phase, content: [{ type: "output_text", text }] })
  const reply = (...output) => read("codex_responses", [JSON.stringify({ status: "completed", output })])
  expect(reply(message("commentary", "Hm. "), message("final_answer", "42"))).toMatchObject({
    text: "Hm. 42",
    answer: "42",
  })
  expect(reply(message("commentary", "Hm.")).fault).toBe("empty_reply")
})

test("an opening <think> block is dropped however it is split, and other text is not", () =>
  forAll(
    [
      cuts,
      fc.constantFrom(["\n<think>a</b></think>\n\nyes <think>", "yes <think>"], ["<thin", "<thin"], [" <b>x", " <b>x"]),
    ],
    (places, [sent, shown]) => {
      const stream = visibleText(makeMasker([]).stream())
      expect(splitAt(sent, places).map(stream.push).join("") + stream.end("whole")).toBe(shown)
    },
  ))
