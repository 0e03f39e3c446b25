import { dirname, join, relative, resolve, sep } from "node:path"
import { attempt } from "../host/attempt.ts"
import { isWithin, listFolder } from "../host/files.ts"
import type { Project } from "./project.ts"
import { readProjectFile } from "./project.ts"

export interface RuleFile {
  readonly name: string
  readonly text: string
}

const AGENTS = ["AGENTS.override.md", "AGENTS.md"]
const IMPORT_DEPTH = 5
/** Their rules are for those who work on the dependency. */
const DEPENDENCIES = ["node_modules", "site-packages", "vendor"]

/** `folder` and its parents, up to `root`. */
const foldersUpTo = (root: string, folder: string): Array<string> =>
  folder === root ? [root] : [folder, ...foldersUpTo(root, dirname(folder))]

const read = (project: Project, path: string): Array<RuleFile> => {
  const text = readProjectFile(project, path)?.trim()
  return text ? [{ name: relative(project.root, path), text }] : []
}

interface Listed {
  readonly folder: string
  readonly present: ReadonlyArray<string>
}

const listed = (folder: string): Listed => ({ folder, present: listFolder(folder) })

const firstIn = (project: Project, { folder, present }: Listed, names: ReadonlyArray<string>): Array<RuleFile> => {
  const spellings = (name: string): Array<string> =>
    present.includes(name) ? [name] : present.filter((file) => file.toLowerCase() === name.toLowerCase())
  return names
    .flatMap(spellings)
    .flatMap((name) => read(project, join(folder, name)))
    .slice(0, 1)
}

const CODE = /(```|~~~)[\s\S]*?\1|`[^`\n]*`/g
const MENTION = /(?<=^|[\s(*])@((?:\\ |\S)+)/g
const END_OF_SENTENCE = /[.,;:!?)*]{1,4}$/

/** What follows each `@` that begins a word, outside code. */
const mentionsIn = (text: string): Array<string> =>
  Array.from(text.replace(CODE, " ").matchAll(MENTION), ([, written = ""]) =>
    written.replaceAll("\\ ", " ").replace(END_OF_SENTENCE, ""),
  )

/** The files that a rule file names with `@path`. Any other `@word` is only a mention. */
const importsOf = (project: Project, { name, text }: RuleFile): Array<RuleFile> =>
  mentionsIn(text).flatMap((mention) => {
    const path = resolve(project.root, dirname(name), mention)
    // A picture that is mentioned must not stop the run, as a page of rules that can't be read does.
    if (/\.md$/i.test(path)) return read(project, path)
    return attempt(() => read(project, path)) ?? []
  })

/** Each file, followed by what it imports. No text comes twice. */
const withImports = (
  project: Project,
  files: ReadonlyArray<RuleFile>,
  seen = new Set<string>(),
  depth = 0,
): Array<RuleFile> =>
  files.flatMap((file) => {
    if (seen.has(file.text)) return []
    seen.add(file.text)
    return [file, ...(depth < IMPORT_DEPTH ? withImports(project, importsOf(project, file), seen, depth + 1) : [])]
  })

/** The rules for the working folder. As upstream, the first kind that exists is the only one read. */
export const projectRules = (project: Project): Array<RuleFile> => {
  const { root, cwd } = project
  const here = listed(cwd)
  const chain = [here, ...foldersUpTo(root, cwd).slice(1).map(listed)]
  const cursorFolder = join(cwd, ".cursor", "rules")
  const kinds: ReadonlyArray<() => Array<RuleFile>> = [
    () => chain.flatMap((folder) => firstIn(project, folder, [".hermes.md", "HERMES.md"])).slice(0, 1),
    () => chain.toReversed().flatMap((folder) => firstIn(project, folder, AGENTS)),
    () => firstIn(project, here, ["CLAUDE.md"]),
    () => [
      ...firstIn(project, here, [".cursorrules"]),
      ...listFolder(cursorFolder).flatMap((name) =>
        name.endsWith(".mdc") ? read(project, join(cursorFolder, name)) : [],
      ),
    ],
  ]
  for (const kind of kinds) {
    const files = kind()
    if (files.length > 0) return withImports(project, files)
  }
  return []
}

/** Gives the rules of the folders on the way to a path in the working tree: of each folder once, the outermost first. */
export const subfolderRules = (project: Project): ((path: string) => Array<RuleFile>) => {
  const visited = new Set(foldersUpTo(project.root, project.cwd))
  const given = new Set<string>()
  return (path) => {
    const place = project.placeOf(path)
    const parts = relative(project.root, place).split(sep)
    if (!isWithin(project.root, place) || parts.some((part) => DEPENDENCIES.includes(part))) return []
    const fresh = foldersUpTo(project.root, place).filter((folder) => !visited.has(folder))
    for (const folder of fresh) visited.add(folder)
    const files = fresh.toReversed().flatMap((folder) => firstIn(project, listed(folder), [...AGENTS, "CLAUDE.md"]))
    return withImports(project, files, given)
  }
}
