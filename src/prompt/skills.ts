import * as fs from "node:fs"
import { basename, join, relative } from "node:path"
import * as Schema from "effect/Schema"
import type { Settings } from "../config/settings.ts"
import { parseYaml } from "../config/yaml.ts"
import { messageOf } from "../domain/failure.ts"
import { listFolder, readTextFile } from "../host/files.ts"
import { resolvePath } from "../host/host.ts"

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
  readonly roots: ReadonlyArray<string>
}

const MAX_DEPTH = 4

const Scalar = Schema.optional(Schema.NullOr(Schema.Union(Schema.String, Schema.Number)))
const isFrontMatter = Schema.is(
  Schema.Struct({
    name: Scalar,
    description: Scalar,
    platforms: Schema.optional(Schema.NullOr(Schema.Union(Schema.String, Schema.Array(Schema.String)))),
  }),
)

const skillFiles = (folder: string, depth: number): Array<string> => {
  const names = listFolder(folder)
  const file = names.find((name) => name.toLowerCase() === "skill.md")
  if (file) return [join(folder, file)]
  const inner = depth === 0 ? [] : names.filter((name) => !name.startsWith(".")).map((name) => join(folder, name))
  return inner.flatMap((path) => (fs.existsSync(path) ? skillFiles(path, depth - 1) : []))
}

/** People write `description: Use when: …`, which is not YAML; a plain one-line value means just what it says. */
const quotePlainValues = (yaml: string): string =>
  yaml.replace(
    /^(description:[ \t]+)([^\s"'|>].*: .*)$(?!\n[ \t])/m,
    (_, key: string, value: string) => key + JSON.stringify(value.trim()),
  )

const readSkill = (file: string, id: string): Skill | undefined => {
  const text = (readTextFile(file) ?? "").trimStart()
  const [header = "", yaml = ""] = text.match(/^---[ \t]*(\n[\s\S]*?)??\n---[ \t]*(?:\n|$)/) ?? []
  const meta: unknown = parseYaml(quotePlainValues(yaml), file).toJS() ?? {}
  if (!isFrontMatter(meta))
    throw new Error(`${file}: the front matter must be a map, with text for name and description.`)
  const platforms = [meta.platforms ?? []].flat().map((name) => name.toLowerCase().replace("macos", "darwin"))
  if (platforms.length > 0 && !platforms.includes(process.platform)) return undefined
  const folder = join(file, "..")
  const body = text
    .slice(header.length)
    .trim()
    .replaceAll("${HERMES_SKILL_DIR}", () => folder)
  const description = String(meta.description ?? "").trim()
  return { name: String(meta.name ?? basename(folder)).trim(), id, description, folder, body }
}

export const loadSkills = ({ host, home, config }: Settings): Skills => {
  const roots = ["skills", ...(config.skills?.external_dirs ?? [])].map((path) => resolvePath(host, home.path, path))
  const usable: Array<Skill> = []
  const broken: Array<Skills["broken"][number]> = []
  for (const root of roots)
    for (const file of skillFiles(root, MAX_DEPTH)) {
      const id = relative(root, join(file, "..")) || basename(root)
      try {
        const skill = readSkill(file, id)
        if (skill && !config.skills?.disabled?.includes(skill.name)) usable.push(skill)
      } catch (error) {
        broken.push({ id, problem: messageOf(error) })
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
