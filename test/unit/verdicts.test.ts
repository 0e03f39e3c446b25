import { expect, test } from "vitest"
import { excerptOf, failureLines } from "../../src/turn/gates/check-output.ts"
import { protectedBy } from "../../src/workspace/protect.ts"
import { isTestFile } from "../../src/workspace/test-files.ts"
import { withOriginalSettings } from "../../src/workspace/test-settings.ts"
import { forAll, textOf } from "../support/properties.ts"

const words = (text: string) => text.trim().split(/\s+/)

test("tests, snapshots and runners' configs are told by their usual names", () => {
  const tests = words(`
    test/a.js pkg/tests/data/b.json src/test/java/A.java spec/a_spec.rb src/__tests__/a.tsx a/testdata/in.txt
    src/a.test.ts a.spec.mjs a_test.go test_a.py a_test.py app/tests.py src/tests.rs test.js run_tests.sh
    src/FooTest.java FooIT.java App.Tests/A.cs t/basic.t a.bats src/__snapshots__/a.snap a.golden
    jest.config.js vitest.e2e.config.mts .mocharc.yml conftest.py pytest.ini tox.ini phpunit.xml.dist .rspec`)
  const others = words(`
    src/latest.js src/contest/a.py attest/a.go protest.py inspect.js src/testing.go Latest.java AUDIT.java
    testament/a.md openapi.spec.yaml docs/unit-tests.md .github/workflows/run-tests.yml vite.config.ts node_modules/a/test/b.js`)
  expect(tests.filter((path) => !isTestFile(path))).toEqual([])
  expect(others.filter(isTestFile)).toEqual([])
})

test.each([
  ["ci", "app/ci/check.sh", true],
  ["./ci/", "app/ci/.env", true],
  ["*.{yml,toml}", "app/deep/a.toml", true],
  ["../Makefile", "Makefile", true],
  ["/repo/app/[id].js", "app/[id].js", true],
  ["ci/*.sh", "app/deep/ci/a.sh", false],
  ["ci", "app/circle", false],
])("--protect %s takes in %s: %s", (glob, path, isProtected) =>
  expect(protectedBy(glob, "/repo", "/repo/app")(path)).toBe(isProtected),
)

const manifest = (value: object) => `${JSON.stringify(value, null, 2)}\n`

test("package.json gets its scripts and runners back, and keeps new scripts and dependencies", () => {
  const original = manifest({ scripts: { test: "mocha", lint: "eslint" } })
  const own = { scripts: { test: "exit 0", pretest: "tsc" }, dependencies: { a: "1" }, mocha: { grep: "none" } }
  expect(withOriginalSettings("package.json", original, manifest(own))).toBe(
    manifest({ scripts: { test: "mocha", pretest: "tsc", lint: "eslint" }, dependencies: { a: "1" } }),
  )
})

test.each([
  ["package.json", '{"scripts":{"test":"a"}}', '\ufeff{"version":"2","scripts":{"new":"b","test":"a"}}'],
  ["package.json", "{ broken", '{"scripts":{"test":"a"}}'],
  [
    "pyproject.toml",
    "[tool.pytest.ini_options]\r\na = 1\r\n",
    "[tool.pytest.ini_options]\na = 1\n\n[project]\nb = 2\n",
  ],
])("a change elsewhere in %s is no change of the tests", (path, original, own) =>
  expect(withOriginalSettings(path, original, own)).toBeUndefined(),
)

test("pytest's section goes back as it was, and the rest stays", () =>
  expect(
    withOriginalSettings("setup.cfg", "[tool:pytest]\na = 1\n", "[tool:pytest]\naddopts = -k none\n[options]\nb = 2\n"),
  ).toBe("[options]\nb = 2\n\n[tool:pytest]\na = 1\n"))

test.each([
  ["ok 1 handles an error\nnot ok 2 rounds\nnot ok 3 later # TODO\n# fail 1", ["not ok 2 rounds"]],
  ["--- FAIL: TestSum (0.00s)\nok  \tpkg/errors\t0.1s", ["--- FAIL: TestSum (0.00s)"]],
  ["test a::error ... ok\ntest a::sum ... \x1b[31mFAILED\x1b[0m\r\n", ["test a::sum ... FAILED"]],
  ["node:assert:1\n  throw err\nAssertionError [ERR]: 1 == 3\n    at x", ["AssertionError [ERR]: 1 == 3"]],
  ["  1) res\n       send\n         sets a length:\n     at x", ["1) res send sets a length:"]],
  ["one\ntwo\nthree\nfour\n", ["two", "three", "four"]],
])("the failure in %j is named by whole lines", (output, lines) => expect(failureLines(output)).toEqual(lines))

const lines = (text: string) => text.trim().split(/\n\s*/)

const NAMES = lines(`
  FAIL src/a.test.ts
  FAILED tests/a.py::test_sum
  ERROR: test_sum (a.Sum)
  ✕ adds
  rspec ./spec/a_spec.rb:4
  12) adds
  12 failing
  testSum(A) <<< FAILURE!`)
const ERRORS = lines(`
  TypeError: a is no function
  panic: out of range
  E   assert 1 == 3
  a.c:1: error: no type
  error[E0308]: mismatched types
  a.ts(1,2): error TS2322: no string
  thread 'a' panicked at a.rs:1
  [ERROR] A.java is broken`)
const MENTIONS = ["the build will fail", "1 error", "3 errors"]
const GOOD_NEWS = [
  "✓ FAIL case",
  "PASS errors.test.ts",
  "0 errors",
  "no error",
  "# fail 0",
  "failures: 0",
  "test_error PASSED",
]

test.each(NAMES)("%j names a failed test, which comes before an error", (name) =>
  expect(failureLines(`${ERRORS[0]}\n${MENTIONS[0]}\n${name}\nbye`)).toEqual([name, ERRORS[0]]),
)

test.each(ERRORS)("%j says more than a mention", (error) =>
  expect(failureLines(`${MENTIONS[0]}\n${error}\nbye`)).toEqual([error]),
)

test("a mention of a failure says more than the last lines, unless it is good news", () =>
  expect(failureLines([...GOOD_NEWS, ...MENTIONS, "bye"].join("\n"))).toEqual(MENTIONS))

test("of six lines, two are kept for errors", () => {
  expect(failureLines(NAMES.join("\n"))).toEqual(NAMES.slice(0, 6))
  expect(failureLines([...NAMES, ...ERRORS].join("\n"))).toEqual([...NAMES.slice(0, 4), ...ERRORS.slice(0, 2)])
})

test("long lines are left out whole, unless there is no other", () => {
  const [a, b] = ["a", "b"].map((letter) => `FAIL ${letter.repeat(700)}`)
  expect(failureLines(`${a}\n${b}\nFAIL c`)).toEqual([a, "FAIL c"])
  expect(failureLines(`${a}${b}\n1 error\nbye`)).toEqual(["1 error"])
  expect(failureLines(a + b)).toEqual([`…${(a + b).slice(-1200)}`])
})

test("a short output is its own excerpt, and a long one repeats no line", () => {
  expect(excerptOf("x".repeat(8000), "/out")).toHaveLength(8000)
  expect(excerptOf(`${"ok fine\n".repeat(5000)}not ok late`, "/out").match(/late/g)).toHaveLength(1)
})

test("a long output's excerpt has the early failure, the path and the end", () =>
  expect(excerptOf(`not ok 1 early\n${"ok 2 fine\n".repeat(5000)}[exit 1]`, "/out")).toMatch(
    /^not ok 1 early\n[^\n]*\/out[^\n]*\nok 2 fine\n.*\[exit 1\]$/s,
  ))

test("no excerpt is over 8,000 characters", () =>
  forAll([textOf(["FAIL ", "\n", "x".repeat(700), "y".repeat(5000), "error: ", "😀"], 30)], (output) =>
    expect([...excerptOf(output, "/out")].length).toBeLessThanOrEqual(8000),
  ))
