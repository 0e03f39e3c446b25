import * as fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { makeHost } from "../../src/host/host.ts"
import { projectAt } from "../../src/prompt/project.ts"
import { projectRules, subfolderRules } from "../../src/prompt/rules.ts"
import { loadSkills } from "../../src/prompt/skills.ts"
import { makePlace } from "../support/place.ts"

const repository = (files) => {
  const place = makePlace()
  onTestFinished(place.remove)
  place.write({ ".git/HEAD": "", ...files })
  const settings = { host: makeHost(place.env, place.cwd), home: { path: place.hermesHome }, config: {} }
  return { ...place, skills: (project = projectAt(place.cwd)) => loadSkills(settings, project).usable }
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
