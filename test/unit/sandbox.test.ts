import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { cacheKinds } from "../../src/backend/sandbox/cache-kinds.ts"
import { confinedEnvironment, npmrcWithoutLogins } from "../../src/backend/sandbox/environment.ts"
import { updateMirror } from "../../src/backend/sandbox/mirror.ts"
import { protecting, writable } from "../../src/backend/sandbox/mounts.ts"
import { writeFiles } from "../support/place.ts"

const scratch = (files = {}) => {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "hermes-test-")))
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }))
  writeFiles(folder, files)
  return folder
}

test("git's numbered settings stay usable when a secret one is taken out", () => {
  const env = confinedEnvironment({
    GIT_CONFIG_COUNT: "3",
    GIT_CONFIG_KEY_0: "http.https://example.com/.extraheader",
    GIT_CONFIG_VALUE_0: "AUTHORIZATION: basic eDpoaWRkZW4tdmFsdWU=",
    GIT_CONFIG_KEY_1: "url.https://x:d41f8c07b9e2a365@example.com/.insteadOf",
    GIT_CONFIG_VALUE_1: "https://example.com/",
    GIT_CONFIG_KEY_2: "safe.directory",
    GIT_CONFIG_VALUE_2: "*",
  })
  expect(env).toEqual({
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "safe.directory",
    GIT_CONFIG_VALUE_0: "*",
    TMPDIR: "/tmp",
  })
})

test("an .npmrc keeps its registries and loses its logins", () => {
  const kept = ["registry=https://npm.example.com/", "@corp:registry = https://corp.example.com/"]
  const lost = [
    "//npm.example.com/:_authToken=7d2e90b4",
    "_auth=eDp5",
    "; _authToken=old",
    "proxy=http://me:d41f8c07b9e2a365@proxy.example.com",
  ]
  expect(npmrcWithoutLogins([...lost, ...kept].join("\r\n")).split("\n")).toEqual(kept)
})

test("caches are found where the tools' own settings put them", () => {
  const home = scratch({
    ".config/go/env": "GOMODCACHE=/data/go\n",
    ".npmrc": "cache = ~/npm-cache\n",
    ".m2/settings.xml":
      "<!-- <localRepository>/example</localRepository> -->\n<localRepository> /data/m2 </localRepository>",
  })
  const paths = cacheKinds({ MAVEN_OPTS: `-Duser.home=${home}`, GOCACHE: "off" }, home).map(({ path }) => path)
  expect(paths).toEqual([
    ...[".cache", "npm-cache", ".cargo", "go/pkg"].map((name) => join(home, name)),
    "/data/go",
    join(home, ".m2"),
    "/data/m2",
  ])
})

test("a protected path is refused if a link on its way could be replaced", () => {
  const cwd = scratch({ "scripts/hook": "" })
  fs.symlinkSync("scripts", join(cwd, "link"))
  expect(() => protecting([writable(cwd)], [join(cwd, "link/hook")])).toThrow(`Name ${cwd}/scripts/hook in place of`)
})

const mirrorOf = (files) => {
  const [source, target] = [scratch(files), scratch()]
  const update = (rules = {}) =>
    Array.from(updateMirror({ source, linkRoot: source, target, limit: 100, beyondLimit: "link", ...rules }))
  const kindOf = (path: string) => {
    const stats = fs.lstatSync(join(target, path), { throwIfNoEntry: false })
    return stats && (stats.isSymbolicLink() ? "link" : stats.isFile() ? "copy" : "folder")
  }
  return { source, target, update, kindOf, read: (path: string) => fs.readFileSync(join(target, path), "utf8") }
}

const onLinux = test.runIf(process.platform === "linux")

onLinux("a mirror copies what is small, and links what is big, settled or private", () => {
  const files = { settings: "", "a/small": "", "a/big": "x".repeat(20_000), "a/own": "", "a/m@1/f": "", "logs/f": "" }
  const { source, update, kindOf } = mirrorOf(files)
  fs.chmodSync(join(source, "a/own"), 0o600)
  update({ whole: /@/, skipped: /^logs$/ })
  expect(kindOf("a")).toBe("folder")
  expect(kindOf("a/small")).toBe("copy")
  for (const path of ["settings", "a/big", "a/own", "a/m@1"]) expect(kindOf(path), path).toBe("link")
  expect(kindOf("logs")).toBeUndefined()
})

onLinux("a mirror keeps the sandbox's files, and follows the user's", () => {
  const { source, target, update, kindOf, read } = mirrorOf({ "a/index": "old", "a/m@1/f": "" })
  update({ whole: /@/ })
  writeFiles(target, { "a/fetched": "ours" })
  fs.utimesSync(join(target, "a/index"), 1, 1)
  writeFiles(source, { "a/index": "new" })
  fs.rmSync(join(source, "a/m@1"), { recursive: true })
  update({ whole: /@/ })
  expect(read("a/fetched")).toBe("ours")
  expect(read("a/index")).toBe("new")
  expect(kindOf("a/m@1")).toBeUndefined()
})

onLinux("beyond its limit, a mirror links folders or leaves them out", () => {
  const { update, kindOf, read } = mirrorOf({ "a/b/c/f": "deep" })
  update({ limit: 2 })
  expect(kindOf("a/b")).toBe("link")
  expect(read("a/b/c/f")).toBe("deep")
  update({ limit: 2, beyondLimit: "skip" })
  expect(kindOf("a/b")).toBeUndefined()
})

onLinux("a mirror never writes through a link that a sandbox left in it", () => {
  const { target, update } = mirrorOf({ "a/f": "", "b/f": "new" })
  const outside = scratch({ f: "untouched" })
  fs.symlinkSync(outside, join(target, "a"))
  fs.mkdirSync(join(target, "b"))
  fs.symlinkSync(join(outside, "f"), join(target, "b/f"))
  fs.lutimesSync(join(target, "b/f"), 1, 1)
  update()
  expect(fs.readdirSync(outside)).toEqual(["f"])
  expect(fs.readFileSync(join(outside, "f"), "utf8")).toBe("untouched")
})
