import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, readStream, setUp, shell } from "../support/harness.ts"
import { HERMES } from "../support/place.ts"

const largestIn = (folder) =>
  fs
    .readdirSync(folder)
    .map((name) => join(folder, name))
    .sort((a, b) => fs.statSync(b).size - fs.statSync(a).size)[0]

const damage = (path) => fs.readFileSync(path).fill(7, 2000, 200_000)

test("an ordinary run in a new home is served by the build's cache", async () => {
  const t = await setUp([shell("true"), DONE])
  expect((await t.chat()).ending).toBe("0")
  expect(t.has(join(t.hermesHome, "headless/cache"))).toBe(false)
})

test("a cache holds for code that is loaded late, after V8's flags were changed", async () => {
  const t = await setUp(
    ({ results }) => [shell("sleep 0.5"), call("search_files", { pattern: "x" }), DONE][results.length],
  )
  await t.chat()
  const folder = join(t.hermesHome, "headless/cache")
  const stored = () => fs.readdirSync(folder).map((name) => fs.statSync(join(folder, name)).mtimeMs)
  const first = stored()
  expect((await t.chat()).ending).toBe("0")
  expect(stored()).toEqual(first)
})

test("a cache that is damaged, open to others or unwritable is passed over", async () => {
  const t = await setUp([DONE])
  const [dist, folder] = [join(t.root, "dist"), join(t.hermesHome, "headless/cache")]
  fs.cpSync(dirname(HERMES), dist, { recursive: true })
  const built = largestIn(join(dist, "cache"))
  fs.writeFileSync(built, damage(built))
  const chat = async () =>
    readStream(await t.launch(join(dist, "hermes.cjs"), ["chat", "-q", "go", "--format", "stream-json"]).done).ending
  expect(await chat()).toBe("0")

  const own = largestIn(folder)
  for (const bytes of [damage(own), Buffer.alloc(2), Buffer.alloc(0)]) {
    fs.writeFileSync(own, bytes)
    expect(await chat()).toBe("0")
    expect(fs.readFileSync(own).equals(bytes)).toBe(false)
  }
  fs.chmodSync(own, 0o666)
  expect(await chat()).toBe("0")
  expect(fs.statSync(own).mode & 0o777).toBe(0o600)
  fs.rmSync(folder, { recursive: true })
  fs.writeFileSync(folder, "")
  expect(await chat()).toBe("0")
})
