import { expect, onTestFinished, test } from "vitest"
import { gitCredentials } from "../../src/config/git-credentials.ts"
import { readLayer } from "../../src/config/layers.ts"
import { makeMasker } from "../../src/config/mask.ts"
import { secretsIn } from "../../src/config/secret-rule.ts"
import { makeHost } from "../../src/host/host.ts"
import { makePlace, writeFiles } from "../support/place.ts"

const TOKEN = "t7Kq20mZx81LpW4c"
const STORED = `https://me:${TOKEN}@git.example\n`

test.each([
  { ".gitconfig": `[hub]\ntoken = ${TOKEN} # for CI` },
  { ".gitconfig": `[hub] token = "${TOKEN}" ; for CI` },
  { ".gitconfig": "[include]\nPath = more", more: `[hub]\ntoken = ${TOKEN}` },
  { ".gitconfig": "[credential]\nhelper = store --file ~/logins", logins: STORED },
  { ".config/git/config": "[credential]\nhelper = store", ".config/git/credentials": STORED },
])("git's token is found in %j", (files) => {
  const place = makePlace()
  onTestFinished(place.remove)
  writeFiles(place.home, files)
  expect(gitCredentials(makeHost(place.env, place.cwd), [])).toEqual([{ name: "git", value: TOKEN }])
})

test.each([
  ["agent:\n  verify: ! grep -r TODO src", { agent: { verify: "! grep -r TODO src" } }],
  ["agent:\n  verify:\n    - ! true", { agent: { verify: ["! true"] } }],
  ["agent:\n  verify: !grep -q a b", { agent: { verify: "!grep -q a b" } }],
  ["terminal:\n  env_type: docker", { terminal: { backend: "docker" } }],
  ["terminal:\n  env_type: docker\n  backend: local", { terminal: { backend: "local" } }],
])("%j means what it says", (text, tree) => expect(readLayer("config.yaml", text, {}).tree).toEqual(tree))

test("the password of a connection string with no scheme is a secret", () =>
  expect(secretsIn("DSN", `root:${TOKEN}@tcp(db:3306)/shop`)).toEqual([TOKEN]))

test.each([`a\\'b"c\\\\d1`, `a'b"c\\\\d1`])("a secret is masked as a program prints it: %s", (shown) =>
  expect(makeMasker([{ name: "S", value: `a'b"c\\d1` }]).text(shown)).toBe("[masked:S]"),
)

test("a second document is named as such", () =>
  expect(() => readLayer("config.yaml", "a: 1\n---\nb: 2", {})).toThrow("line 2: a second document"))
