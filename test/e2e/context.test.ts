import * as fs from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { call, DONE, setUp, writeFiles } from "../support/harness.ts"

const marks = (request) =>
  request.body.messages[0].content
    .match(/MARK_\w+/g)
    ?.join(" ")
    .replaceAll("MARK_", "") ?? ""
const skill = (name) =>
  `---\nname: ${name}\ndescription: Use when: MARK_about_${name}\n---\nMARK_${name} in \${HERMES_SKILL_DIR}\n`

test("the first kind of rule file that exists is read, AGENTS.md from the root down", async () => {
  const names = [
    ".hermes.md",
    "AGENTS.md",
    "sub/agents.md",
    "sub/CLAUDE.md",
    "sub/.cursorrules",
    "sub/.cursor/rules/x.mdc",
  ]
  const t = await setUp([DONE], { git: true, files: Object.fromEntries(names.map((name, at) => [name, `MARK_${at}`])) })
  for (const name of names.slice(0, 5)) {
    await t.chat(["--in", "sub"])
    fs.rmSync(join(t.cwd, name))
  }
  expect(t.requests.map(marks)).toEqual(["0", "1 2", "2", "3", "4 5"])
})

test("a rule file may link within the project, but not out of it or into .git", async () => {
  const t = await setUp([DONE], { git: true, files: { "../outside": "MARK_outside", "docs/rules": "MARK_inside" } })
  t.write({ ".git/secret": "MARK_git" })
  for (const [name, target] of Object.entries({
    ".hermes.md": "../outside",
    "AGENTS.md": ".git/secret",
    "CLAUDE.md": "docs/rules",
  }))
    fs.symlinkSync(target, join(t.cwd, name))
  await t.chat()
  expect(marks(t.requests[0])).toBe("inside")
})

test("the home's context is injected unless rules are ignored, and -s always loads", async () => {
  const homeFiles = {
    "SOUL.md": "MARK_soul",
    "memories/USER.md": "MARK_user",
    "skills/x/pinned/SKILL.md": skill("pinned"),
    "skills/lazy/SKILL.md": skill("lazy"),
  }
  const t = await setUp([DONE], { homeFiles, config: { skills: { auto_load: ["pinned", "absent"] } } })
  expect((await t.chat()).stderr).toContain('no skill "absent"')
  await t.chat(["--ignore-rules"])
  await t.chat(["--ignore-rules", "-s", "x/pinned,lazy"])
  expect(t.requests.map(marks)).toEqual(["soul user pinned about_lazy", "", "pinned lazy"])
  expect(t.requests.map(({ tools }) => tools.includes("skill_view"))).toEqual([true, false, true])
  expect((await t.chat(["-s", "absent"])).ending).toBe("1 InitFailed skill")
  expect(await t.json(["skills", "list"])).toMatchObject([
    { name: "lazy", pinned: false },
    { name: "pinned", pinned: true },
  ])
})

test("skill_view reads a skill and its files, and nothing outside it", async () => {
  const views = [{}, { file_path: "notes/a.md" }, { file_path: "../../config.yaml" }].flatMap(
    (args) => call("skill_view", { name: "one", ...args }).calls,
  )
  const t = await setUp([{ calls: views }, DONE], {
    homeFiles: {
      "skills/one/SKILL.md": `\ufeff${skill("one").replaceAll("\n", "\r\n")}`,
      "skills/one/notes/a.md": "note",
    },
  })
  await t.chat()
  expect(t.requests[1].results).toEqual([
    expect.stringMatching(/^MARK_one in \/.*skills\/one\n.*notes/s),
    "note",
    expect.stringContaining("outside"),
  ])
})

test("a skill that can't be read is named, and stops only the run that asks for it", async () => {
  const t = await setUp([DONE], { homeFiles: { "skills/bad/SKILL.md": Buffer.from([0xff, 0xfe, 0x41, 0]) } })
  expect(await t.chat()).toMatchObject({ ending: "0", stderr: expect.stringMatching(/bad\/SKILL.md: it is not UTF-8/) })
  expect((await t.chat(["-s", "bad"])).result.error).toMatch(/bad\/SKILL.md: it is not UTF-8/)
})

test("memory is offered only when named, and many writers lose nothing", async () => {
  const t = await setUp(({ results, body }) =>
    results.length ? DONE : call("memory", { target: "memory", content: body.messages[1].content }),
  )
  const facts = Array.from({ length: 8 }, (_, at) => `MARK_${at}`)
  await Promise.all(facts.map((fact) => t.hermes(["-z", fact, "-t", "memory"])))
  expect(t.read(join(t.hermesHome, "memories/MEMORY.md")).split("\n§\n").sort()).toEqual(facts)
  await t.hermes(["-z", "x".repeat(3000), "-t", "memory"])
  expect(t.requests.at(-1).results[0]).toContain("the limit is 2200")
  await t.chat()
  expect([t.requests.at(-1).tools.includes("memory"), marks(t.requests.at(-1)).length]).toEqual([false, 15])
})

test("a profile is a home of its own", async () => {
  const t = await setUp([DONE])
  t.configure(t.provider.url, { model: { default: "theirs" } }, join(t.hermesHome, "profiles/work"))
  await t.chat(["-p", "work"])
  writeFiles(t.hermesHome, { active_profile: "work\n" })
  await t.chat()
  await t.chat(["-p", "default"])
  expect(t.requests.map(({ body }) => body.model)).toEqual(["theirs", "theirs", "scripted"])
  expect((await t.chat(["-p", "../.."])).ending).toBe("1 InitFailed config")
})

test("a subfolder's rules follow the first file tool that goes there", async () => {
  const read = call("read_file", { path: "lib/file" })
  const t = await setUp([read, read, DONE], { files: { "lib/file": "x", "lib/AGENTS.md": "MARK_lib" } })
  const { tools } = await t.chat()
  expect(tools[0].output).toContain("# Project rules: lib/AGENTS.md\nMARK_lib")
  expect(tools[1].output).not.toContain("MARK_lib")
})

test("the base prompt is short, and says when to give up", async () => {
  const t = await setUp([DONE])
  await t.chat()
  const prompt = t.requests[0].body.messages[0].content
  expect(prompt).toContain("call give_up")
  expect(Buffer.byteLength(prompt.replace(t.cwd, ""))).toBeLessThan(900)
})
