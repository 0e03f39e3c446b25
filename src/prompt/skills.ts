import { basename, dirname, join, relative } from "node:path"
import type { Settings } from "../config/settings.ts"
import { valueAt } from "../config/tree.ts"
import { parseYaml } from "../config/yaml.ts"
import { messageOf } from "../domain/failure.ts"
import { oneLine } from "../domain/text.ts"
import { attempt } from "../host/attempt.ts"
import { readTextFile } from "../host/files.ts"
import { resolvePath } from "../host/host.ts"
import type { Project } from "./project.ts"
import { readProjectFile } from "./project.ts"
import { skillFiles } from "./skill-files.ts"

export interface Skill {
  readonly name: string
  /** Its folder's path under the skills folder, such as `ci/release`. */
  readonly id: string
  readonly description: string
  readonly folder: string
  readonly body: string
}

interface BrokenSkill {
  readonly id: string
  readonly problem: string
}

export interface Skills {
  readonly usable: ReadonlyArray<Skill>
  readonly broken: ReadonlyArray<BrokenSkill>
  /** The user's own folders of skills. */
  readonly roots: ReadonlyArray<string>
}

const NAME_CHARS = 100

const IN_PROJECT = [".agents", ".claude", ".hermes"]

/** People write `description: Use when: …`, which is not YAML. Then a key's value is just the text that follows it. */
const frontMatterField = (yaml: string): ((key: string) => string | undefined) => {
  const parsed = attempt(() => parseYaml(yaml, "", () => true).value)
  return (key) => {
    const value = valueAt(parsed, key)
    if (typeof value === "string" || Array.isArray(value)) return String(value).trim()
    const [, text] = yaml.match(new RegExp(`^${key}:[ \\t]*(?:[|>][-+]?$)?(.*(?:\\n[ \\t-].*)*)`, "im")) ?? []
    return (
      text
        ?.trim()
        .replace(/\s+/g, " ")
        .replace(/^(["'])(.*)\1$/, "$2") || undefined
    )
  }
}

/** Nothing, for a skill that is for other platforms. */
const parseSkill = (file: string, id: string, source: string): Skill | undefined => {
  const text = source.trimStart()
  const [header = "", yaml = ""] = text.match(/^---[ \t]*(\n[\s\S]*?)??\n---[ \t]*(?:\n|$)/) ?? []
  const field = frontMatterField(yaml)
  const platforms: Array<string> =
    field("platforms")
      ?.toLowerCase()
      .replace("macos", "darwin")
      .match(/darwin|linux|windows/g) ?? []
  if (platforms.length > 0 && !platforms.includes(process.platform)) return undefined
  const folder = dirname(file)
  const body = text
    .slice(header.length)
    .trim()
    .replaceAll("${HERMES_SKILL_DIR}", () => folder)
  return {
    name: oneLine(field("name") ?? basename(folder), NAME_CHARS),
    id,
    description: field("description") ?? "",
    folder,
    body,
  }
}

/** What a skill can be called by, the surest first. */
const NAMINGS: ReadonlyArray<(skill: Skill) => string> = [({ id }) => id, ({ name }) => name, ({ id }) => basename(id)]

const namesOf = (skill: Skill): Array<string> => NAMINGS.map((naming) => naming(skill).toLowerCase())

/** The user's skills, then the project's. A project's never takes a name of the user's, and never comes twice. */
export const loadSkills = ({ home, host, config }: Settings, project: Project): Skills => {
  const roots = ["skills", ...(config.skills?.external_dirs ?? [])].map((path) => resolvePath(host, home.path, path))
  const projectRoots = [project.cwd, project.root]
    .flatMap((folder) => IN_PROJECT.map((name) => join(folder, name, "skills")))
    .filter((root) => !roots.includes(root))
  const broken: Array<BrokenSkill> = []

  const skillsIn = (root: string, read: (file: string) => string | undefined, boundary?: string): Array<Skill> =>
    skillFiles(root, boundary).flatMap((file) => {
      const id = relative(root, dirname(file)) || basename(root)
      try {
        const text = read(file)
        const skill = text === undefined ? undefined : parseSkill(file, id, text)
        return skill === undefined || config.skills?.disabled?.includes(skill.name) ? [] : [skill]
      } catch (error) {
        broken.push({ id, problem: messageOf(error) })
        return []
      }
    })

  const usable = [...new Set(roots)].flatMap((root) => skillsIn(root, readTextFile))
  const usersNames = new Set(usable.flatMap(namesOf))
  // A project may keep a copy of a skill in each agent's folder.
  const taken = new Set<string>()
  for (const root of new Set(projectRoots))
    for (const skill of skillsIn(root, (file) => readProjectFile(project, file), project.root)) {
      if (taken.has(skill.name) || taken.has(skill.id) || namesOf(skill).some((name) => usersNames.has(name))) continue
      taken.add(skill.name).add(skill.id)
      usable.push(skill)
    }
  return { usable, broken, roots }
}

/** By its path, its name or its folder's name. Throws a sentence that says why there is no such skill. */
export const findSkill = ({ usable, broken }: Skills, name: string): Skill => {
  const isWanted = (text: string): boolean => text.toLowerCase() === name.toLowerCase()
  const [skill, ...others] =
    NAMINGS.map((naming) => usable.filter((each) => isWanted(naming(each)))).find((matches) => matches.length > 0) ?? []
  if (skill && others.length === 0) return skill
  if (skill) {
    const places = [skill, ...others].map(({ id, folder }) => `${id} (in ${folder})`)
    throw new Error(`Several skills are called "${name}". Name one by its path: ${places.join(", ")}.`)
  }
  const problem = broken.find(({ id }) => isWanted(id) || isWanted(basename(id)))?.problem
  throw new Error(problem ?? `There is no skill "${name}". See: hermes skills list`)
}
