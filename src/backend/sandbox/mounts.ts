import * as fs from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { isWithin, realPath } from "../../host/files.ts"
import { statsAt } from "../../host/stats.ts"

/** What the sandbox shows at `path`. A source is a real path of ours; without one, the folder is empty. */
export interface Mount {
  readonly path: string
  readonly source: string | undefined
  readonly isWritable: boolean
}

/** Where the sandbox shows what we bring into it. */
export const OURS = "/run/hermes"

export const writable = (path: string, source = path): Mount => ({ path, source, isWritable: true })
export const readOnly = (path: string, source = path): Mount => ({ path, source, isWritable: false })
export const emptyFolder = (path: string): Mount => ({ path, source: undefined, isWritable: true })

/** A folder is mounted before what lies in it, so the narrower rule wins, and of two for one path the later. */
const inOrder = (mounts: ReadonlyArray<Mount>): Array<Mount> =>
  [...new Map(mounts.map((mount) => [mount.path, mount])).values()]
    .filter(({ source }) => source === undefined || fs.existsSync(source))
    .sort((a, b) => a.path.length - b.path.length)

const covering = (ordered: ReadonlyArray<Mount>, path: string): Mount | undefined =>
  ordered.findLast((mount) => isWithin(mount.path, path))

/** The mount through which our own `path` can be written, if there is one. */
const opening = (ordered: ReadonlyArray<Mount>, path: string): Mount | undefined => {
  const mount = covering(ordered, path)
  return mount?.isWritable && mount.source === mount.path ? mount : undefined
}

/** The mount that shows something else in place of our own `path`, if there is one. */
const hiding = (ordered: ReadonlyArray<Mount>, path: string): Mount | undefined => {
  const mount = covering(ordered, path)
  return mount?.source === mount?.path ? undefined : mount
}

/** Adds, read-only, those of `paths` that the mounts would hide. */
export const revealing = (mounts: ReadonlyArray<Mount>, paths: ReadonlyArray<string>): Array<Mount> => {
  const ordered = inOrder(mounts)
  const isHidden = (path: string): boolean => (hiding(ordered, path)?.path ?? path) !== path
  return [...mounts, ...paths.filter(isHidden).map((path) => readOnly(path))]
}

/** Each symbolic link that is followed on the way to `path`. */
const linksOnTheWay = (path: string, hops = 40): Array<string> => {
  if (dirname(path) === path || hops === 0) return []
  const here = join(realPath(dirname(path)), basename(path))
  const isLink = statsAt(here)?.isSymbolicLink()
  const onward = isLink ? [here, ...linksOnTheWay(resolve(dirname(here), fs.readlinkSync(here)), hops - 1)] : []
  return [...linksOnTheWay(dirname(path), hops), ...onward]
}

/** Adds what keeps `paths` as they are. Nothing can be mounted on a link, so the folder that holds one is closed. */
export const protecting = (mounts: ReadonlyArray<Mount>, paths: ReadonlyArray<string>): Array<Mount> => {
  const ordered = inOrder(mounts)
  const closed = paths
    .filter((path) => fs.existsSync(path))
    .flatMap((path) => [
      realPath(path),
      ...linksOnTheWay(path).map((link) => {
        if (opening(ordered, dirname(link))?.path !== dirname(link)) return dirname(link)
        throw new Error(`a command could replace the link ${link}. Name ${realPath(path)} in place of ${path}`)
      }),
    ])
  return [...mounts, ...closed.filter((path) => opening(ordered, path)).map((path) => readOnly(path))]
}

/** A mount goes along when a folder above it is renamed, leaving its path free. But a mount point can't be renamed. */
const pins = (ordered: ReadonlyArray<Mount>, folder: string): Array<Mount> => {
  const mount = opening(ordered, folder)
  return mount && mount.path !== folder ? [writable(folder), ...pins(ordered, dirname(folder))] : []
}

/** Bubblewrap's arguments for these mounts, on top of a read-only root. */
export const mountArguments = (mounts: ReadonlyArray<Mount>): Array<string> => {
  const ordered = inOrder(mounts)
  return inOrder([...ordered.flatMap(({ path }) => pins(ordered, dirname(path))), ...ordered]).flatMap(
    ({ path, source, isWritable }) =>
      source === undefined ? ["--tmpfs", path] : [isWritable ? "--bind-try" : "--ro-bind-try", source, path],
  )
}

/** The files and folders of ours that something is mounted on. */
export const mountPoints = (mounts: ReadonlyArray<Mount>): Array<string> => {
  const ordered = inOrder(mounts)
  return ordered.map(({ path }) => path).filter((path) => !hiding(ordered, dirname(path)))
}
