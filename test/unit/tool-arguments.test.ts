import { expect, test } from "vitest"
import { withPlainTypes } from "../../src/tools/arguments.ts"
import { patch } from "../../src/tools/patch.ts"
import { readFile } from "../../src/tools/read-file.ts"
import { terminal } from "../../src/tools/terminal.ts"
import { writeFile } from "../../src/tools/write-file.ts"

const context = { resolve: (path) => path }
const TOOLS = {
  terminal: terminal(context, {}),
  read_file: readFile(context, () => false),
  write_file: writeFile(context),
  patch: patch(context),
}

test.each([
  ["terminal", { cmd: "ls", cwd: "a", run_in_background: "True" }, { command: "ls", workdir: "a", background: true }],
  ["terminal", { command: true, timeout: "30", workdir: null }, { command: "true", timeout: 30 }],
  ["terminal", { command: "a", timeoutMs: "500" }, { command: "a", timeout: 0.5 }],
  ["terminal", { command: "a", timeout: 120_000 }, { command: "a", timeout: 120 }],
  ["terminal", { command: "a", timeout: 7200 }, { command: "a", timeout: 7200 }],
  ["read_file", { filePath: "f", start_line: "3", end_line: "4" }, { path: "f", offset: 3, limit: 2 }],
  ["read_file", { path: "f", file_path: "f", end_line: -1 }, { path: "f" }],
  ["write_file", { path: "f", content: { a: 1 } }, { path: "f", content: '{\n  "a": 1\n}\n' }],
  ["write_file", { path: "f.json", content: [] }, { path: "f.json", content: "[]\n" }],
  ["patch", { path: "f", oldText: 1, new_str: "2", mode: "replace" }, { path: "f", old_string: "1", new_string: "2" }],
])("%s reads %j as %j", (name, given, meant) => expect(TOOLS[name].prepare(given).right.input).toEqual(meant))

test.each([
  ["terminal", { command: "a", frobnicate: 1 }, "frobnicate: no such argument"],
  ["terminal", JSON.parse('{"command":"a","__proto__":{"workdir":"/"}}'), "__proto__: no such argument"],
  ["terminal", { command: "a", cmd: "b" }, "command and cmd"],
  ["terminal", { command: "a", timeout: "soon" }, "timeout: Expected number"],
  ["terminal", { command: "a", timeout: 1, timeout_ms: 5 }, "timeout_ms"],
  ["terminal", { command: "a", background: { toString: 1 } }, "background: Expected boolean"],
  ["read_file", { path: "f", start_line: 5, end_line: 2 }, "end_line"],
  ["read_file", { path: "f", offset: -2 }, "offset: counts from the start"],
  ["read_file", { path: "f", limit: 5, end_line: 2 }, "end_line and limit"],
  ["write_file", { path: "f.txt", content: ["a", "b"] }, "content: Expected string"],
  ["patch", { path: "f", old_string: "a", new_string: 1.1 }, "new_string: Expected string"],
])("%s refuses %j", (name, given, problem) => expect(TOOLS[name].prepare(given).left.message).toContain(problem))

test("types follow a JSON Schema into lists and objects", () => {
  const properties = {
    ids: { type: "array", items: { type: "integer" } },
    urls: { type: "array" },
    options: { type: "object", properties: { on: { type: "boolean" } } },
    mode: { type: "string", enum: ["files_only"] },
    either: { type: ["string", "number"] },
  }
  const given = { ids: '["1", 2]', urls: "u", options: '{"on": "false"}', mode: "FilesOnly", either: "1", more: "2" }
  expect(withPlainTypes(given, properties)).toEqual({
    ids: [1, 2],
    urls: ["u"],
    options: { on: false },
    mode: "files_only",
    either: "1",
    more: "2",
  })
})
