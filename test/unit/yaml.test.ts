import * as fs from "node:fs"
import { join } from "node:path"
import * as fc from "effect/FastCheck"
import { expect, onTestFinished, test } from "vitest"
import { stringify } from "yaml"
import { setConfigKey } from "../../src/config/edit.ts"
import { parseYaml } from "../../src/config/yaml.ts"
import { makePlace } from "../support/place.ts"
import { forAll } from "../support/properties.ts"

const read = (text) => parseYaml(text, "f").value

test.each([
  ["", null],
  ["# only a comment", null],
  ["a: [\n  x,\n]\nb:\n  c: {\n    d: 1\n  }", { a: ["x"], b: { c: { d: 1 } } }],
  [
    "a: &x {k: 1}\nb: &y {k: 2, j: 2}\nc:\n  i: 3\n  <<: [*x, *y]\n  j: 3",
    expect.objectContaining({ c: { i: 3, j: 3, k: 1 } }),
  ],
  [
    "[y, no, 010, 08, 1e3, 1.5, -.5, 1:30, 0:30, ~, '~', !!str 3, 2020-01-01]",
    ["y", false, 8, "08", "1e3", 1.5, "-.5", 90, "0:30", null, "~", "3", "2020-01-01"],
  ],
  ["on: 1\n3.10: 2", { on: 1, "3.10": 2 }],
])("%j is read as PyYAML reads it", (text, value) => expect(read(text)).toEqual(value))

const LAUGHS = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n")

test.each([
  ["a: 1\nb: *.md", "line 2: this alias has no anchor"],
  ["a: &a [*a]", "has no anchor"],
  [`a0: &a0 x\n${LAUGHS}`, "too many aliases"],
  ["a: b: c", "needs quotes"],
  ["a: 1\n<<: 2", "line 2: << takes only maps"],
  ['a: "x\nb: y"', "line 2"],
])("%j is refused", (text, problem) => expect(() => read(text)).toThrow(problem))

test("a message never quotes the file", () =>
  expect(() => read("a: !s3cret!x y\nb: !h^unter2 z")).toThrow(/^(?!.*(s3cret|unter2))/))

test("__proto__ is a key like any other", () => expect(Object.keys(read("__proto__: {a: 1}"))).toEqual(["__proto__"]))

test("what another library writes as YAML 1.1 comes back", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(fc.string(), fc.integer(), fc.boolean(), fc.constant(null)),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.stringMatching(/^[a-z]{1,4}$/), tie("value"), { maxKeys: 3, noNullPrototype: true }),
    ),
  }))
  return forAll([value], (a) => expect(read(stringify({ a }, { version: "1.1" }))).toEqual({ a }))
})

test("config set leaves every other value as it was spelled", () => {
  const place = makePlace()
  onTestFinished(place.remove)
  const path = join(place.hermesHome, "config.yaml")
  const others = "a: 3.10\nb: no # why\nc:\nd: 08\ne: '1'\nf: ! true\ng: &g\n  k: ~\nh:\n  <<: *g\n"
  fs.writeFileSync(path, `${others}checkpoints: true\n`)
  setConfigKey({ root: place.hermesHome, path: place.hermesHome }, "checkpoints.max_file_size_mb", "5")
  expect(fs.readFileSync(path, "utf8")).toBe(`${others}checkpoints:\n  enabled: true\n  max_file_size_mb: 5\n`)
})
