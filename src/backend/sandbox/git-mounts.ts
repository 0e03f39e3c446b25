import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { findGitRoot, ifPresent, listFolder, readTextFile, realPath } from "../../host/files.ts"
import { statsAt } from "../../host/stats.ts"
import type { Mount } from "./mounts.ts"
import { readOnly, writable } from "./mounts.ts"

export interface GitFolders {
  readonly root: string
  /** This checkout's HEAD and index. */
  readonly own: string
  /** Objects, refs, hooks and config: the same folder, except in a linked worktree. */
  readonly common: string
}

export const gitFolders = (cwd: string): GitFolders | undefined => {
  const root = findGitRoot(cwd)
  if (!root) return undefined
  const own = realPath(resolve(root, readTextFile(join(root, ".git"))?.match(/^gitdir: (.*)/)?.[1] ?? ".git"))
  if (!fs.existsSync(join(own, "HEAD"))) return undefined
  return { root, own, common: realPath(resolve(own, readTextFile(join(own, "commondir"))?.trim() ?? ".")) }
}

/** What would be obeyed later, outside the sandbox. The first are made if they are missing, so as to be closed. */
const OBEYED_FOLDERS = ["hooks", "info", "modules"]
const OBEYED = [...OBEYED_FOLDERS, "config", "config.worktree", "commondir", "gitdir", "worktrees", "python"]
/** Obeyed even where they are new. */
const PLANTABLE = ["commondir", "config.worktree"]

const foldersIn = (folder: string): Array<string> =>
  (ifPresent(() => fs.readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) =>
    entry.isDirectory() ? join(folder, entry.name) : [],
  )

/** The git folders at or under `folder`. A submodule's name may have slashes, and it may have submodules itself. */
const gitFoldersUnder = (folder: string): Array<string> =>
  fs.existsSync(join(folder, "HEAD"))
    ? [folder, ...foldersIn(join(folder, "modules")).flatMap(gitFoldersUnder)]
    : foldersIn(folder).flatMap(gitFoldersUnder)

const SHARED = ["objects", "lfs"]
const COPIED = ["refs", "packed-refs", "reftable", "logs", "rr-cache"]
/** With stale refs, `git gc` would take others' new commits for garbage. */
const NO_PRUNING = "\n[extensions]\n\tpreciousObjects = true\n[gc]\n\tauto = 0\n"

/**
 * What a worktree shares with others, but with a copy of the refs, so that none of theirs can be moved. The config is a
 * copy too, which nothing outside reads: git rewrites it even to delete a branch.
 */
const withPrivateRefs = (common: string, temp: string): Array<Mount> => {
  const view = join(temp, "git")
  fs.mkdirSync(view)
  for (const name of SHARED) fs.mkdirSync(join(common, name), { recursive: true })
  const filter = (path: string): boolean => !path.endsWith(".lock")
  for (const name of COPIED)
    ifPresent(() => fs.cpSync(realPath(join(common, name)), join(view, name), { recursive: true, filter }))
  const config = Buffer.concat([fs.readFileSync(join(common, "config")), Buffer.from(NO_PRUNING)])
  fs.writeFileSync(join(view, "config"), config)
  const shown = listFolder(common)
    .filter((name) => filter(name) && !COPIED.includes(name) && name !== "config")
    .map((name) => (SHARED.includes(name) ? writable : readOnly)(join(common, name), realPath(join(common, name))))
  return [writable(common, view), ...shown]
}

export interface CommitAccess extends GitFolders {
  readonly mounts: ReadonlyArray<Mount>
  /** Nothing can be mounted on a link, or where nothing is. So what a command did to those places is undone. */
  readonly undoPlanting: () => void
  /** Git won't remove a worktree that has a `modules` folder, even an empty one. */
  readonly tidy: () => void
}

/** Opens what a commit needs, in the repository and its submodules. */
export const commitAccess = ({ root, own, common }: GitFolders, temp: string): CommitAccess => {
  const folders = gitFoldersUnder(own)
  const inEach = (names: ReadonlyArray<string>): Array<string> =>
    folders.flatMap((folder) => names.map((name) => join(folder, name)))
  const linkAt = (path: string): string | undefined =>
    statsAt(path)?.isSymbolicLink() ? fs.readlinkSync(path) : undefined
  for (const path of inEach(OBEYED_FOLDERS)) if (!linkAt(path)) fs.mkdirSync(path, { recursive: true })
  const links = inEach(OBEYED).flatMap((path) => {
    const target = linkAt(path)
    return target ? { path, target } : []
  })
  const missing = inEach(PLANTABLE).filter((path) => !linkAt(path) && !fs.existsSync(path))
  return {
    root,
    own,
    common,
    mounts: [
      readOnly(realPath(join(root, ".git"))),
      ...(own === common ? [] : withPrivateRefs(common, temp)),
      ...folders.map((folder) => writable(folder)),
      ...inEach(OBEYED).map((path) => readOnly(realPath(path))),
    ],
    tidy: () => {
      if (own !== common && listFolder(join(own, "modules")).length === 0) fs.rmdirSync(join(own, "modules"))
    },
    undoPlanting: () => {
      const replaced = links.filter(({ path, target }) => linkAt(path) !== target)
      for (const path of [...missing, ...replaced.map((link) => link.path)])
        fs.rmSync(path, { recursive: true, force: true })
      for (const { path, target } of replaced) fs.symlinkSync(target, path)
    },
  }
}
