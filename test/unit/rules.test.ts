import * as fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { makeHost } from "../../src/host/host.ts"
import { memoryFile, readMemory } from "../../src/prompt/memory.ts"
import { projectAt } from "../../src/prompt/project.ts"
import { projectRules, subfolderRules } from "../../src/prompt/rules.ts"
import { findSkill, loadSkills } from "../../src/prompt/skills.ts"
import { makePlace } from "../support/place.ts"

const repository = (files) => {
  const place = makePlace()
  onTestFinished(place.remove)
  place.write({ ".git/HEAD": "", ...files })
  const settings = { host: makeHost(place.env, place.cwd), home: { path: place.hermesHome }, config: {} }
  return { ...place, settings, skills: (project = projectAt(place.cwd)) => loadSkills(settings, project).usable }
}

const names = (files) => files.map(({ name }) => name)
const skill = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\nSteps.`

test("imports are followed from the importing file, once each", () => {
  const t = repository({
    "CLAUDE.md": "See @./docs/a.md, and (@package.json).\n@my\\ notes.md",
    "docs/a.md": "@b.md @../CLAUDE.md",
    "docs/b.md": "@a.md",
    "package.json": "{}",
    "my notes.md": "notes",
  })
  expect(names(projectRules(projectAt(t.cwd)))).toEqual([
    "CLAUDE.md",
    "docs/a.md",
    "docs/b.md",
    "package.json",
    "my notes.md",
  ])
})

test("code, addresses, pictures, dot-files and what lies outside are not imported", () => {
  const t = repository({
    "CLAUDE.md": "`@a.md`\n```\n@a.md\n```\nme@a.md @logo.png @.env @.git/HEAD @../out.md @link.md @types/node",
    "a.md": "a",
    "logo.png": Buffer.from([0x89, 0xff]),
    ".env": "A=1",
    "../out.md": "out",
  })
  fs.symlinkSync(".env", join(t.cwd, "link.md"))
  expect(names(projectRules(projectAt(t.cwd)))).toEqual(["CLAUDE.md"])
})

test("a subfolder's rules come once, the outermost first, and never a dependency's", () => {
  const files = ["AGENTS.md", "a/AGENTS.md", "a/b/CLAUDE.md", "node_modules/x/AGENTS.md", "../AGENTS.md"]
  const t = repository(Object.fromEntries(files.map((name) => [name, name])))
  const rulesFor = subfolderRules(projectAt(t.cwd))
  expect(names(rulesFor(join(t.cwd, "a/b/new/file")))).toEqual(["a/AGENTS.md", "a/b/CLAUDE.md"])
  for (const path of ["a/other", "file", "node_modules/x/index.js", "../file"])
    expect(rulesFor(join(t.cwd, path))).toEqual([])
})

test("with a stand-in for the root, nothing comes from the working tree", () => {
  const tree = (prefix, mark) => ({
    [`${prefix}AGENTS.md`]: `@more.md ${mark}`,
    [`${prefix}more.md`]: `more ${mark}`,
    [`${prefix}lib/AGENTS.md`]: `lib ${mark}`,
    [`${prefix}.claude/skills/${mark}/SKILL.md`]: skill(mark, "x"),
  })
  const t = repository({ ...tree("", "change"), "new/AGENTS.md": "planted", ...tree("../base/", "base") })
  const project = projectAt(join(t.cwd, "new"), join(t.root, "base"))
  const rules = [...projectRules(project), ...subfolderRules(project)(join(t.cwd, "lib/a.js"))]
  expect(rules.map(({ text }) => text)).toEqual(["@more.md base", "more base", "lib base"])
  expect(names(t.skills(project))).toEqual(["base"])
})

test("a project's skill neither takes a name of the user's, nor comes twice, nor links outside", () => {
  const t = repository({
    "../home/.hermes/skills/release/SKILL.md": skill("release", "mine"),
    ".agents/skills/release/SKILL.md": skill("release", "theirs"),
    ".agents/skills/lint/SKILL.md": skill("lint", "theirs"),
    "../private/SKILL.md": skill("private", "outside"),
  })
  fs.symlinkSync(".agents", join(t.cwd, ".claude"))
  fs.symlinkSync(join(t.root, "private"), join(t.cwd, ".agents/skills/private"))
  expect(t.skills().map(({ name, description }) => `${name} ${description}`)).toEqual(["release mine", "lint theirs"])
})

test.each([
  ["Use when: it fails\n  or: hangs", "Use when: it fails or: hangs"],
  ['"Quoted" start', '"Quoted" start'],
  ["[beta] Ship it", "[beta] Ship it"],
  ["`make` it\nargument-hint: [a] [b]", "`make` it"],
  [">-\n  Folded\n  text\nauthor: @me", "Folded text"],
  ["no", "no"],
])("the description %j is read", (written, description) =>
  expect(repository({ ".agents/skills/s/SKILL.md": skill("s", written) }).skills()).toMatchObject([
    { name: "s", description, body: "Steps." },
  ]),
)

const inHome = (ids) => Object.fromEntries(ids.map((id) => [`../home/.hermes/skills/${id}/SKILL.md`, "Steps."]))

test("skills are found in dot-folders, at any depth, and inside other skills", () => {
  const ids = [".curated/lint", "a/b/c/d/e/deep", "scripts/deploy", "suite", "suite/skills/part"]
  const found = repository(inHome(ids)).skills()
  expect(found.map(({ id }) => id)).toEqual(ids)
})

test("retired skills, a dependency's, a skill's samples and a circle of links add nothing", () => {
  const t = repository(inHome(["own", "own/templates/a", "own/node_modules/b", ".archive/c", ".hub/quarantine/d"]))
  fs.symlinkSync("..", join(t.hermesHome, "skills/own/back"))
  expect(names(t.skills())).toEqual(["own"])
})

test("a project's skills may have folders of the same name", () => {
  const t = repository({
    ".claude/skills/a/init/SKILL.md": skill("init", "x"),
    ".claude/skills/b/init/SKILL.md": skill("b-init", "x"),
  })
  expect(names(t.skills())).toEqual(["init", "b-init"])
})

test("of two skills with one name, each is found by the path that the refusal gives", () => {
  const skills = { usable: repository(inHome(["a/init", "b/init"])).skills(), broken: [], roots: [] }
  expect(() => findSkill(skills, "init")).toThrow(/path: a\/init .*, b\/init /)
  expect(findSkill(skills, "b/init").id).toBe("b/init")
})

test("memories are told apart as an editor leaves them", () => {
  const t = repository({ "../home/.hermes/memories/MEMORY.md": "\ufeff§\r\nSee § 4. \r\n§ \r\n\r\nTwo\r\n§" })
  expect(readMemory(memoryFile(t.settings, "memory"))).toEqual(["See § 4.", "Two"])
})
