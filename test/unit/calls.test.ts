import { Either } from "effect"
import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { opensCall } from "../../src/model/call-markup.ts"
import { afterReasoning } from "../../src/model/visible-text.ts"
import { tidyCalls } from "../../src/turn/calls/tidy.ts"
import { writtenCalls } from "../../src/turn/calls/written.ts"
import { TOOLS } from "../support/fakes.ts"
import { forAll, textOf } from "../support/properties.ts"

const tidy = (calls, tools = TOOLS) => tidyCalls(calls, tools, () => false, "")

/** What a turn makes of a reply's text. */
const read = (text) =>
  Either.match(opensCall(text) ? writtenCalls(text, TOOLS) : Either.right([]), {
    onLeft: () => "sent back",
    onRight: (calls) => (calls.length ? tidy(calls).map((call) => [call.name, JSON.parse(call.arguments)]) : "prose"),
  })

const json = JSON.stringify
const pairs = (args, write) =>
  Object.entries(args)
    .map(([key, value]) => write(key, value))
    .join("\n")

const TAGGED = {
  hermes: (name, args) => `<tool_call>\n${json({ name, arguments: args })}\n</tool_call>`,
  "hermes, arguments first": (name, args) => `<tool_call>${json({ arguments: json(args), name })}</tool_call>`,
  qwen: (name, args) =>
    `<tool_call>\n<function=${name}>\n${pairs(args, (key, value) => `<parameter=${key}>\n${value}\n</parameter>`)}\n</function>\n</tool_call>`,
  llama: (name, args) => `<function=${name}>${json(args)}</function>`,
  invoke: (name, args) =>
    `<minimax:tool_call>\n<invoke name="${name}">\n${pairs(args, (key, value) => `<parameter name="${key}">${value}</parameter>`)}\n</invoke>\n</minimax:tool_call>`,
  dsml: (name, args) =>
    `<｜DSML｜function_calls><｜DSML｜invoke name="${name}">${pairs(args, (key, value) => `<｜DSML｜parameter name="${key}" string="true">${value}</｜DSML｜parameter>`)}</｜DSML｜invoke></｜DSML｜function_calls>`,
  glm: (name, args) =>
    `<tool_call>${name}\n${pairs(args, (key, value) => `<arg_key>${key}</arg_key>\n<arg_value>${value}</arg_value>`)}\n</tool_call>`,
  harmony: (name, args) =>
    `<|start|>assistant<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json(args)}<|call|>`,
  "harmony, recipient first": (name, args) =>
    `<|start|>assistant to=functions.${name}<|channel|>commentary json<|message|>${json(args)}<|call|>`,
  kimi: (name, args) =>
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.${name}:0<|tool_call_argument_begin|>${json(args)}<|tool_call_end|><|tool_calls_section_end|>`,
  deepseek: (name, args) =>
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>${name}<｜tool▁sep｜>${json(args)}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  mistral: (name, args) => `[TOOL_CALLS]${name}[ARGS]${json(args)}`,
  "older mistral": (name, args) => `[TOOL_CALLS] ${json([{ name, arguments: args }])}`,
}
const FORMS = {
  ...TAGGED,
  bare: (name, args) => json({ name, parameters: args }, null, 2),
  "bare, as the API has it": (name, args) =>
    json({ tool_calls: [{ id: "1", type: "function", function: { name, arguments: json(args) } }] }),
}

const form = fc.constantFrom(...Object.values(FORMS))
const HARD = ["a", " ", "\n", '"', "\\", "{", "}", "]", "```\n", "<b>", "</tool_call>", "<tool_call>", "é🚀", "12"]
const input = textOf(HARD).map((content) => ({ path: "a b.txt", content: `x${content}` }))
const preamble = fc.constantFrom("", "\n", "I will write it.\n\n", "Next:\n", "Let me see. ", "```js\nf()\n```\n")

describe("a call written as text", () => {
  test.each(Object.keys(FORMS))("runs in the %s form", (name) => {
    const text = FORMS[name]("terminal", { command: "ls" })
    expect(read(text)).toEqual([["terminal", { command: "ls" }]])
  })

  test("has the arguments that were written, whatever they hold and however many calls there are", () =>
    forAll([form, preamble, fc.array(input, { minLength: 1, maxLength: 3 })], (write, before, inputs) => {
      const text = before + inputs.map((args) => write("write_file", args)).join("\n")
      expect(read(text)).toEqual(inputs.map((args) => ["write_file", args]))
    }))

  test("is never completed when it is cut, and never taken for an answer", () =>
    forAll([form, preamble, input, fc.nat()], (write, before, args, place) => {
      const whole = write("write_file", args)
      const from = whole.indexOf("a b.txt")
      const cut = whole.slice(0, from + (place % (whole.length - from)))
      expect(["sent back", [["write_file", args]]]).toContainEqual(read(before + cut))
    }))

  test("is prose in a code fence", () =>
    forAll([form, input, fc.constantFrom("````", "~~~")], (write, args, fence) =>
      expect(read(`Like this:\n${fence}xml\n${write("write_file", args)}\n${fence}\n`)).toBe("prose"),
    ))

  test.each(Object.keys(FORMS))("is prose when a sentence quotes the %s form", (name) => {
    const text = FORMS[name]("terminal", { command: "ls" })
    expect(read(`The model wrote ${text} and stopped.`)).toBe("prose")
    expect(read(`It wrote this. \`${text.replaceAll("\n", "")}\``)).toBe("prose")
  })

  test("never makes the parser throw, and is never missed by the quick test", () => {
    const pieces = Object.values(FORMS).flatMap((write) => write("terminal", { command: "x" }).split(/(?=[<{"[])/))
    forAll([textOf([...pieces, ...HARD], 30)], (text) => {
      const found = writtenCalls(text, TOOLS)
      if (!opensCall(text)) expect(found).toEqual(Either.right([]))
    })
  })

  const LS = TAGGED.hermes("terminal", { command: "ls" })

  test.each([
    ["<tool_call> tags are what the parser looks for.", "prose"],
    ['{"name": "terminal", "version": "1.0.0"}', "prose"],
    ['{"name": "get_weather", "arguments": {"city": "Oslo"}}', "prose"],
    ['{"name": "terminal", "description": "Runs it.", "parameters": {}}', "prose"],
    [`Its output: ${LS}, which is right.`, "prose"],
    [`For example:\n\n    ${LS.replaceAll("\n", "")}`, "prose"],
    [`A call is:\n${LS}\nand that is all.`, "sent back"],
    [`I'll run: ${LS}`, "sent back"],
    [TAGGED.hermes("bash", { command: "ls" }), "sent back"],
    ["<tool_call>\nrun the tests\n</tool_call>", "sent back"],
    ["<tool_call>", "sent back"],
    ['I will send: {"name": "terminal", "arguments": {}}', "sent back"],
    ['<report>\n<function name="main">\n<line>3</line>\n</function>\n</report>', "prose"],
    [`It begins with {"name" and stops.\n${LS}`, [["terminal", { command: "ls" }]]],
    ['{"name": "terminal", "arguments": {}, "thought": "Look."}', [["terminal", {}]]],
    [`${LS}\n<tool_call>\n{"name": "term`, "sent back"],
    ['{"name": "terminal", "arguments": {\'command\': \'ls\'}}', "sent back"],
    [`${LS}\nI'll wait for the result.`, [["terminal", { command: "ls" }]]],
    [`<|channel|>analysis<|message|>Look first<|end|>${TAGGED.harmony("terminal", {})}`, [["terminal", {}]]],
    [TAGGED.qwen("Write-File", { content: "12" }), [["write_file", { content: "12" }]]],
    [TAGGED.qwen("mcp__jira__find", { labels: '["a"]' }), [["mcp__jira__find", { labels: ["a"] }]]],
  ])("%j is %j", (text, expected) => expect(read(text)).toEqual(expected))
})

describe("a call with one plain meaning", () => {
  test.each([
    ["WriteFile", "write_file"],
    ["write-file ", "write_file"],
    ["functions.terminal", "terminal"],
    ["terminal<|channel|>commentary", "terminal"],
    ["mcp_jira_find", "mcp__jira__find"],
    ["write", "write"],
  ])("%s is %s", (name, meant) => expect(tidy([{ id: "1", name, arguments: "" }])[0].name).toBe(meant))

  test("a name that fits two tools is left alone", () => {
    const tools = ["a_b", "a-b"].map((name) => ({ ...TOOLS[0], name }))
    expect(tidy([{ id: "1", name: "AB", arguments: "" }], tools)[0].name).toBe("AB")
  })

  test.each([
    [" ", "{}"],
    ["null", "{}"],
    ['{"a":"}"}{"a":"}"}', '{"a":"}"}'],
    ['{}{"a":1}\n{"a": 1}', '{"a":1}'],
    [json(json('{"a":1}')), '{"a":1}'],
    ['{"arguments":{"a":1}}', '{"a":1}'],
    ['{"name":"terminal","arguments":"{\\"a\\":1}"}', '{"a":1}'],
    ['{"a":1}{"a":2}', '{"a":1}{"a":2}'],
    ['{"a":1}{"a":', '{"a":1}{"a":'],
    ['{"arguments":"-la"}', '{"arguments":"-la"}'],
  ])("the arguments %s are %s", (given, meant) =>
    expect(tidy([{ id: "1", name: "terminal", arguments: given }])[0].arguments).toBe(meant),
  )
})

test.each([
  ["Hm, 41?\n</think>\n\n42", "42"],
  ["Hm.\r\n</think>\r\n42", "42"],
  ["It ends with </think>\nas usual.", undefined],
  ["Like so:\n```\n</think>\n```", undefined],
  ["Like so:\n<think>\nhm\n</think>\nyes", undefined],
])("the answer in %j is %j", (text, answer) => expect(afterReasoning(text)).toBe(answer ?? text))
