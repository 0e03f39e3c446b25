import { expect, test } from "vitest"
import { watchForRunOn } from "../../src/model/run-on.ts"

const call = (content = "") =>
  `<tool_call>\n${JSON.stringify({ name: "write_file", arguments: { content } })}\n</tool_call>`
const PROSE = "The file holds a function that adds two numbers. ".repeat(10)

const stopOf = (text) => {
  const watch = watchForRunOn()
  for (let end = 1; end <= text.length; end += 3) {
    const calls = watch(text.slice(0, end))
    if (calls) return calls
  }
  return undefined
}

test("prose that runs on after the calls is cut off", () => {
  expect(stopOf(`${call()}\n${call(PROSE)}\n\n${PROSE}`)).toBe(`${call()}\n${call(PROSE)}`)
})

test.each([
  ["a remark after a call", `${call()} Reading it now.`],
  ["a long call after another", `${call()}${call(PROSE)}`],
  ["a call that quotes one", call(call() + PROSE)],
  ["prose that quotes a call", `It looks so:\n${call()}${PROSE}`],
])("%s is left alone", (_, text) => expect(stopOf(text)).toBeUndefined())
