import { dirname, join, relative } from "node:path"
import { findGitRoot, isWithin, listFolder, readTextFile, realPath } from "../host/files.ts"

export interface RuleFile {
  readonly name: string
  readonly text: string
}

/** `folder` and its parents, up to `root`. */
const foldersUpTo = (root: string, folder: string): Array<string> =>
  folder === root ? [root] : [folder, ...foldersUpTo(root, dirname(folder))]

/** The project's rule files. As upstream, the first kind that exists is the only one read. */
export const projectRules = (cwd: string): Array<RuleFile> => {
  const root = findGitRoot(cwd) ?? cwd
  const chain = foldersUpTo(root, cwd)

  const read = (paths: ReadonlyArray<string>): Array<RuleFile> =>
    paths.flatMap((path) => {
      // A link is the project's author choosing which of the user's files goes to the provider.
      const real = realPath(path)
      const isInside = isWithin(root, real) && !isWithin(join(root, ".git"), real)
      const text = isInside ? readTextFile(real)?.trim() : undefined
      return text ? [{ name: relative(root, path), text }] : []
    })

  const firstIn = (folder: string, names: ReadonlyArray<string>): Array<RuleFile> => {
    const present = listFolder(folder)
    const spellings = (name: string): Array<string> =>
      present.includes(name) ? [name] : present.filter((file) => file.toLowerCase() === name.toLowerCase())
    return read(names.flatMap(spellings).map((name) => join(folder, name))).slice(0, 1)
  }

  const cursorFolder = join(cwd, ".cursor", "rules")
  const kinds: ReadonlyArray<() => Array<RuleFile>> = [
    () => chain.flatMap((folder) => firstIn(folder, [".hermes.md", "HERMES.md"])).slice(0, 1),
    () => chain.toReversed().flatMap((folder) => firstIn(folder, ["AGENTS.override.md", "AGENTS.md"])),
    () => firstIn(cwd, ["CLAUDE.md"]),
    () => [
      ...firstIn(cwd, [".cursorrules"]),
      ...read(listFolder(cursorFolder).flatMap((name) => (name.endsWith(".mdc") ? join(cursorFolder, name) : []))),
    ],
  ]
  for (const kind of kinds) {
    const files = kind()
    if (files.length > 0) return files.filter((file, at) => files.findIndex(({ text }) => text === file.text) === at)
  }
  return []
}
