import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { expect, test } from "vitest"
import { DONE, setUp } from "../support/harness.ts"

// A sample of each stored format, as version 1 wrote it. Never edit these: add a folder for a new version.
const V1 = resolve(import.meta.dirname, "../fixtures/v1")
const [SESSION] = fs.readdirSync(join(V1, "headless/sessions"))

const withStoredHome = async () => {
  const t = await setUp([DONE], { files: { a: "new\n", b: "made\n" } })
  fs.cpSync(join(V1, "headless"), join(t.hermesHome, "headless"), { recursive: true })
  for (const name of fs.readdirSync(t.hermesHome, { recursive: true }).filter((each) => /\.jsonl?$/.test(each))) {
    const path = join(t.hermesHome, name)
    fs.writeFileSync(path, t.read(path).replaceAll("/ROOT", t.root))
  }
  return t
}

test("a stored session opens whole, and resumes from its summary", async () => {
  const t = await withStoredHome()
  const session = await t.json(["sessions", "show", SESSION])
  expect([session.exit_code, session.messages.length, session.messages[2].content]).toEqual([0, 9, "1\n2\n3\n"])
  expect((await t.chat(["-r", SESSION])).ending).toBe("0")
  expect(t.requests[0].text).toMatch(/A stored task.*The notes\..*Denied.*Finished\..*Do the job/s)
})

test("a stored checkpoint restores, a worktree is listed, a board runs and a recording plays", async () => {
  const t = await withStoredHome()
  expect([(await t.hermes(["checkpoints", "restore", SESSION])).code, t.read("a"), t.has("b")]).toEqual([
    0,
    "old\n",
    false,
  ])
  expect(await t.json(["worktree", "list"])).toMatchObject([{ state: "gone", repository: t.cwd }])
  expect((await t.hermes(["kanban", "dispatch", "--until-idle"])).code).toBe(0)
  expect(t.requests[0].text).toMatch(/waiting card.*Finished\..*a comment/)
  expect((await t.chat(["--replay", join(V1, "tape.jsonl")])).result).toMatchObject({ exit_code: 0, turns: 4 })
})

test("a record from a newer version is refused, not misread", async () => {
  const t = await withStoredHome()
  const path = join(t.hermesHome, "headless/sessions", SESSION, "1.jsonl")
  fs.writeFileSync(path, t.read(path).replace('"version":1', '"version":2'))
  expect((await t.chat(["-r", SESSION])).result.error).toContain("newer hermes-headless")
})

test("--continue finds a session that no index lists", async () => {
  const t = await withStoredHome()
  expect((await t.chat(["--continue"])).id).toBe(SESSION)
})
