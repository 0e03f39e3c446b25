import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import * as fc from "effect/FastCheck"
import { expect, onTestFinished, test } from "vitest"
import { readEntries, summarize } from "../../src/session/record/read.ts"
import { historyOf } from "../../src/session/resume.ts"
import { forAll } from "../support/properties.ts"

const SAMPLES = resolve(import.meta.dirname, "../fixtures/v1/headless/sessions")

test("a record that is cut or damaged anywhere opens, with one result after every call", () => {
  const path = fs.mkdtempSync(join(tmpdir(), "hermes-test-"))
  onTestFinished(() => fs.rmSync(path, { recursive: true }))
  const [home, [id]] = [{ root: path, path }, fs.readdirSync(SAMPLES)]
  const whole = fs.readFileSync(join(SAMPLES, id, "1.jsonl"))
  const folder = join(path, "headless/sessions", id)
  fs.mkdirSync(folder, { recursive: true })
  forAll([fc.nat(whole.length), fc.integer({ min: 40, max: whole.length }), fc.nat(300)], (length, hole, size) => {
    fs.writeFileSync(
      join(folder, "1.jsonl"),
      Buffer.from(whole)
        .fill(0, hole, Math.min(whole.length, hole + size))
        .subarray(0, length),
    )
    const history = historyOf(readEntries(home, id)).messages
    const expected = history.flatMap((message) =>
      message.role === "tool" ? [] : [message.role, ...(message.calls ?? []).map((call) => call.id)],
    )
    expect(history.map((message) => message.callId ?? message.role)).toEqual(expected)
    expect(summarize(home, id).id).toBe(id)
  })
})

test.each([
  ["was killed", [], /^Outcome unknown/],
  ["was killed, and then resumed", [{ type: "start" }, { type: "end" }], /^Outcome unknown/],
  ["could no longer write its record", [{ type: "end", reason: "storage" }], /^Outcome unknown/],
  ["ended in good order", [{ type: "end", reason: "sigint" }], /^Not run/],
])("a call with no result in a run that %s", (_, after, told) => {
  const message = { role: "assistant", content: "", calls: [{ id: "1", name: "terminal", arguments: "{}" }] }
  expect(historyOf([{ type: "message", message }, ...after]).messages[1].content).toMatch(told)
})
