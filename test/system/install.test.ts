import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, readStream, setUp } from "../support/harness.ts"

const ROOT = resolve(import.meta.dirname, "../..")

/** With the caller's own npm settings, but none of those that `npm run` exports. */
const sh = (script, cwd) =>
  execFileSync("bash", ["-ec", script], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name))),
  })

test.each([
  [
    "the packed tarball",
    `mkdir ../pack; cp -r "${ROOT}"/{package.json,dist,examples} ../pack; (cd ../pack; npm pkg delete scripts.prepare; npm pack); npm install --global --ignore-scripts --prefix ../prefix ../pack/*.tgz`,
  ],
  ["a git URL", `npm install --global --install-links --prefix ../prefix "git+file://${ROOT}"`],
])("installed from %s, read-only, both commands do their work", async (_, install) => {
  const t = await setUp([call("search_files", { pattern: "needle" }), DONE], { files: { a: "needle", schema: "{}" } })
  sh(install, t.cwd)
  const prefix = join(t.root, "prefix")
  const readOnly = (name, args) =>
    t.launch("bwrap", ["--dev-bind", "/", "/", "--ro-bind", prefix, prefix, join(prefix, "bin", name), ...args]).done
  expect(readStream(await readOnly("hermes", ["chat", "-q", "go", "--format", "stream-json"]))).toMatchObject({
    ending: "0",
    tools: [{ output: "a:1:needle" }],
  })
  expect((await readOnly("hermes-headless", ["kanban", "create", "card"])).code).toBe(0)
  expect((await readOnly("hermes-headless", ["kanban", "dispatch", "--until-idle"])).code).toBe(0)
  expect(Number.parseInt(sh("du -sm .", prefix), 10)).toBeLessThan(40)

  // The event types stand alone: a consumer needs no other package.
  const consumer = join(prefix, "lib")
  const source =
    'import type { StreamEvent } from "hermes-headless"\nexport const f = (e: StreamEvent): number => (e.type === "result" ? e.tokens.total : e.timestamp)\n'
  fs.writeFileSync(join(consumer, "use.mts"), source)
  expect(sh(`"${ROOT}/node_modules/.bin/tsc" --strict --noEmit --module nodenext use.mts`, consumer)).toBe("")
})
