import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { call, DONE, readStream, setUp } from "../support/harness.ts"

const ROOT = resolve(import.meta.dirname, "../..")

/** With the caller's own npm settings, but none of those that `npm run` exports. */
const sh = async (script, cwd) => {
  // Not synchronous: Vitest fails a worker that a slow install holds for a minute.
  const { stdout } = await promisify(execFile)("bash", ["-ec", script], {
    cwd,
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name))),
  })
  return stdout
}

const PACK = `mkdir ../pack; cp -r "${ROOT}"/{package.json,dist,examples} ../pack; (cd ../pack; npm pkg delete scripts.prepare; npm pack)`

test.each([
  ["the packed tarball", `${PACK}; npm install --global --ignore-scripts --prefix ../prefix ../pack/*.tgz`],
  ["a git URL", `npm install --global --install-links --prefix ../prefix "git+file://${ROOT}"`],
])("installed from %s, read-only, both commands do their work", async (_, install) => {
  const t = await setUp([call("search_files", { pattern: "needle" }), DONE], { files: { a: "needle", schema: "{}" } })
  await sh(install, t.cwd)
  const prefix = join(t.root, "prefix")
  const readOnly = (name, args) =>
    t.launch("bwrap", ["--dev-bind", "/", "/", "--ro-bind", prefix, prefix, join(prefix, "bin", name), ...args]).done
  expect(readStream(await readOnly("hermes", ["chat", "-q", "go", "--format", "stream-json"]))).toMatchObject({
    ending: "0",
    tools: [{ output: "a:1:needle" }],
  })
  expect((await readOnly("hermes-headless", ["kanban", "create", "card"])).code).toBe(0)
  expect((await readOnly("hermes-headless", ["kanban", "dispatch", "--until-idle"])).code).toBe(0)
  expect(Number.parseInt(await sh("du -sm .", prefix), 10)).toBeLessThan(40)
})

test("from the packed tarball, the manual's examples for both entries type-check and run", async () => {
  const t = await setUp(({ results, tools }) =>
    tools.includes("ticket") && !results.length ? call("ticket", { id: 7 }) : DONE,
  )
  const examples = Array.from(
    fs.readFileSync(`${ROOT}/docs/library.md`, "utf8").matchAll(/```ts\n(.*?)```/gs),
    ([, code]) => code,
  )
  const { devDependencies } = JSON.parse(fs.readFileSync(`${ROOT}/package.json`, "utf8"))
  t.write({ "package.json": '{ "type": "module" }' })
  await sh(`${PACK}; npm install --ignore-scripts ../pack/*.tgz @types/node@20`, t.cwd)
  const usesEffect = (code) => code.includes("hermes-headless/effect")
  expect(examples.map(usesEffect)).toEqual([false, false, true])
  for (const code of examples) {
    // Until here, the types have had to stand without it.
    if (usesEffect(code)) await sh(`npm install effect@${devDependencies.effect}`, t.cwd)
    t.write({ "example.ts": code })
    expect(
      await sh(
        `"${ROOT}/node_modules/.bin/tsc" --strict --module nodenext --target es2022 --types node example.ts`,
        t.cwd,
      ),
    ).toBe("")
    expect(await t.launch("node", ["example.js"]).done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Finished."),
      stderr: "",
    })
  }
  expect(t.requests[1].results[0]).toContain("Ticket 7")
})
