import { join, relative, sep } from "node:path"
import { findGitRoot, isWithin, readTextFile, realPath } from "../host/files.ts"

/** Where a project's rules and skills are read. */
export interface Project {
  readonly root: string
  readonly cwd: string
  /** The place that stands for a path in the working tree. */
  readonly placeOf: (path: string) => string
}

/** With `standIn`, that folder takes the place of the repository's root, and nothing is read from the working tree. */
export const projectAt = (cwd: string, standIn?: string): Project => {
  const workingRoot = findGitRoot(cwd) ?? cwd
  const root = standIn === undefined ? workingRoot : realPath(standIn)
  const placeOf = (path: string): string => join(root, relative(workingRoot, path))
  return { root, cwd: placeOf(cwd), placeOf }
}

/** Dot-files hold keys and tokens. Of those, only notes are a project's to hand out. */
const isPrivate = (name: string): boolean =>
  name.split(sep).some((part) => part === ".git" || (part.startsWith(".") && !/\.(mdc?|cursorrules)$/i.test(name)))

/** A link or an import is the project's author choosing which of the user's files goes to the provider. */
export const readProjectFile = ({ root }: Project, path: string): string | undefined => {
  const real = realPath(path)
  return isWithin(root, real) && !isPrivate(relative(root, real)) ? readTextFile(real) : undefined
}
