import * as fs from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import * as Either from "effect/Either"
import type { Settings } from "../config/settings.ts"
import { valueAt } from "../config/tree.ts"
import { parseYaml } from "../config/yaml.ts"
import { messageOf } from "../domain/failure.ts"
import { oneLine } from "../domain/text.ts"
import { isWithin, listFolder, readTextFile, realPath } from "../host/files.ts"
import { resolvePath } from "../host/host.ts"
import type { Project } from "./project.ts"
import { readProjectFile } from "./project.ts"

export interface Skill {
  readonly name: string
  /** Its folder's path under the skills folder, such as `ci/release`. */
  readonly id: string
  readonly description: string
  readonly folder: string
  readonly body: string
}

export interface Skills {
  readonly usable: ReadonlyArray<Skill>
  readonly broken: ReadonlyArray<{ readonly id: string; readonly problem: string }>
  /** The user's own folders of skills. */
  readonly roots: ReadonlyArray<string>
}

const MAX_DEPTH = 4
const NAME_CHARS = 100

const IN_PROJECT = [".agents", ".claude", ".hermes"]

const skillFiles = (folder: string, depth: number, mayRead: (path: string) => boolean): Array<string> => {
  if (!fs.existsSync(folder) || !mayRead(folder)) return []
  const names = listFolder(folder)
  const file = names.find((name) => name.toLowerCase() === "skill.md")
  if (file) return [join(folder, file)]
  const inner = depth === 0 ? [] : names.filter((name) => !name.startsWith("."))
  return inner.flatMap((name) => skillFiles(join(folder, name), depth - 1, mayRead))
}

/** People write `description: Use when: …`, which is not YAML. Then a key's value is just the text that follows it. */
const frontMatterField = (yaml: string): ((key: string) => string | undefined) => {
  const parsed = Either.getOrUndefined(Either.try((): unknown => parseYaml(yaml, "", () => true).document.toJS()))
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

const readSkill = (file: string, id: string, source: string): Skill | undefined => {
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

/** The user's skills, then the project's. A project's never takes the name of one that came before it. */
export const loadSkills = ({ home, host, config }: Settings, project: Project): Skills => {
  const roots = ["skills", ...(config.skills?.external_dirs ?? [])].map((path) => resolvePath(host, home.path, path))
  const projectRoots = [...new Set([project.cwd, project.root])].flatMap((folder) =>
    IN_PROJECT.map((name) => join(folder, name, "skills")),
  )
  const usable: Array<Skill> = []
  const broken: Array<Skills["broken"][number]> = []
  const taken = new Set<string>()
  for (const root of new Set([...roots, ...projectRoots])) {
    const isUsers = roots.includes(root)
    for (const file of skillFiles(root, MAX_DEPTH, (path) => isUsers || isWithin(project.root, realPath(path)))) {
      const id = relative(root, dirname(file)) || basename(root)
      try {
        const text = isUsers ? readTextFile(file) : readProjectFile(project, file)
        const skill = text === undefined ? undefined : readSkill(file, id, text)
        if (skill === undefined || config.skills?.disabled?.includes(skill.name)) continue
        const names = [skill.name, id, basename(id)].map((name) => name.toLowerCase())
        if (isUsers || !names.some((name) => taken.has(name))) usable.push(skill)
        for (const name of isUsers ? names : names.slice(0, 2)) taken.add(name)
      } catch (error) {
        broken.push({ id, problem: messageOf(error) })
      }
    }
  }
  return { usable, broken, roots }
}

/** By its path, its name or its folder's name. Throws a sentence that says why there is no such skill. */
export const findSkill = ({ usable, broken }: Skills, name: string): Skill => {
  const is = (text: string): boolean => text.toLowerCase() === name.toLowerCase()
  const [skill, ...others] =
    [
      usable.filter(({ id }) => is(id)),
      usable.filter((each) => is(each.name)),
      usable.filter(({ id }) => is(basename(id))),
    ].find((matches) => matches.length > 0) ?? []
  if (skill && others.length === 0) return skill
  if (skill)
    throw new Error(
      `Several skills are called "${name}": ${[skill, ...others].map(({ folder }) => folder).join(", ")}. Use category/name.`,
    )
  const problem = broken.find(({ id }) => is(id) || is(basename(id)))?.problem
  throw new Error(problem ?? `There is no skill "${name}". See: hermes skills list`)
}
