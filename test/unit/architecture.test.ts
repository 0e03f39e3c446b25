import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const ROOT = resolve(import.meta.dirname, "../..")
const SRC = join(ROOT, "src")
const LAYERS = [
  "launcher.ts",
  "main.ts",
  "index.ts",
  "effect.ts",
  "cli",
  "acp",
  "library",
  "kanban",
  "session",
  "hooks",
  "turn",
  "tools",
  "model",
  "prompt",
  "backend",
  "workspace",
  "report",
  "sinks",
  "config",
  "host",
  "domain",
]

const sources = fs
  .readdirSync(SRC, { recursive: true })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => ({ name, text: fs.readFileSync(join(SRC, name), "utf8") }))
const filesWith = (pattern) => sources.filter(({ text }) => pattern.test(text)).map(({ name }) => name)

test("imports point down the list of layers, never up", () => {
  const layerOf = (name) => LAYERS.indexOf(name.split("/")[0])
  const upward = sources.flatMap(({ name, text }) =>
    Array.from(text.matchAll(/(?:from |import\()"(\.[^"]*\.ts)"/g), ([, path]) =>
      relative(SRC, resolve(SRC, dirname(name), path)),
    )
      .filter((target) => layerOf(name) === -1 || layerOf(target) < layerOf(name))
      .map((target) => `${name} imports ${target}`),
  )
  expect(upward).toEqual([])
})

test("only the sinks write to stdout or stderr, only main exits, and nothing casts", () => {
  expect(filesWith(/(?<!\.)process\.std(out|err)/).sort()).toEqual(["cli/terminal/read-line.ts", "sinks/stdio.ts"])
  expect(filesWith(/process\.exit\(/)).toEqual(["main.ts"])
  expect(
    filesWith(
      /^(?!import|export type \{|\s+\w+ as \w+,$|\s*(\/\/|\/?\*))[^"`\n]*[\w)\]] as (?!Mcp)([A-Z]|(string|number|unknown|never)\b)|@ts-/m,
    ),
  ).toEqual([])
})

test("below the front ends, the Host is handed in", () => {
  const readers = filesWith(/^(?!\s*(\/\/|\/?\*)).*(process\.(env|cwd)\b|\b(homedir|tmpdir)\()/m)
  // Node reads its extra certificates as it boots, so the client must know which those were.
  expect(readers.filter((name) => !/^(launcher|main|cli|acp|library|kanban|sinks\/stdio)\b/.test(name))).toEqual([
    "host/http-agent.ts",
  ])
})

test("every export is used by another file", () => {
  const tests = fs
    .readdirSync(join(ROOT, "test/unit"))
    .map((name) => ({ name, text: fs.readFileSync(join(ROOT, "test/unit", name), "utf8") }))
  const unused = sources.flatMap(({ name, text }) =>
    Array.from(text.matchAll(/^export (?:const|class|function) (\w+)/gm), ([, symbol]) => symbol)
      .filter(
        (symbol) =>
          ![...sources, ...tests].some(
            (other) => other.name !== name && new RegExp(`\\b${symbol}\\b`).test(other.text),
          ),
      )
      .map((symbol) => `${name}: ${symbol}`),
  )
  expect(unused).toEqual([])
})

test("a sixth failure does not compile until it has an exit code", () => {
  const folder = fs.mkdtempSync(join(ROOT, "node_modules/.sixth-"))
  onTestFinished(() => fs.rmSync(folder, { recursive: true }))
  const sixth = 'export type Failure = { _tag: "Sixth" } |'
  fs.writeFileSync(
    join(folder, "failure.ts"),
    fs.readFileSync(join(SRC, "domain/failure.ts"), "utf8").replace("export type Failure =", sixth),
  )
  fs.writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: "../../tsconfig.json", include: [], files: ["failure.ts"] }),
  )
  expect(spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["-p", folder], { encoding: "utf8" }).stdout).toMatch(
    /^\S*failure\.ts.*TS2366.*\n$/,
  )
})
