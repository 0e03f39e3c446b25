import * as fs from "node:fs"
import { dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { digestOf } from "../../domain/digest.ts"
import { isWithin, listFolder, makePrivateFolder, realPath } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { storePath } from "../../host/home.ts"
import type { Env } from "../../host/host.ts"
import { inSlices } from "../../host/in-slices.ts"
import { removeTree } from "../../host/remove-tree.ts"
import { isFolder } from "../../host/stats.ts"
import type { CacheKind } from "./cache-kinds.ts"
import type { CacheMirror } from "./mirror.ts"
import { updateMirror } from "./mirror.ts"
import type { Mount } from "./mounts.ts"
import { OURS, readOnly, writable } from "./mounts.ts"

const STORE = "sandbox-caches-1"
const UNUSED_MS = 30 * 24 * 3600 * 1000
/** A mirror costs time and disk for each entry, so a project gets more of the caches of its own languages. */
const ENTRIES = { own: 50_000, other: 1000 }

/** Where a project's caches are kept between runs. Only sandboxes ever use them. */
export const keptCaches = (home: Home, project: string): string => {
  const folder = realPath(makePrivateFolder(storePath(home, STORE, digestOf(project))))
  fs.utimesSync(folder, new Date(), new Date())
  return folder
}

export const removeUnusedCaches = (home: Home): Effect.Effect<void> =>
  Effect.try(() =>
    listFolder(storePath(home, STORE))
      .map((name) => storePath(home, STORE, name))
      .filter((folder) => Date.now() - fs.statSync(folder).mtimeMs > UNUSED_MS),
  ).pipe(Effect.flatMap(Effect.forEach(removeTree)), Effect.ignore)

export interface CacheRequest {
  readonly kinds: ReadonlyArray<CacheKind>
  /** The folder that holds the sandbox's own caches. */
  readonly store: string
  /** Where the project's manifests would be. */
  readonly project: ReadonlyArray<string>
  readonly network: boolean
  /** What the sandbox may write in any case. */
  readonly opened: ReadonlyArray<string>
  readonly mounts: ReadonlyArray<Mount>
  /** Those of the mounts that cover a credential file. */
  readonly covers: ReadonlyArray<Mount>
}

export interface Caches {
  /** The request's, with the caches. */
  readonly mounts: ReadonlyArray<Mount>
  readonly env: Env
  /** Makes what the user has downloaded appear in them. */
  readonly fill: Effect.Effect<void>
}

const hasManifest = (folders: ReadonlyArray<string>, { manifests = [] }: CacheKind): boolean =>
  folders.some((folder) => manifests.some((name) => fs.existsSync(join(folder, name))))

/** Whether a cache's mirror would give away what a mount hides. A file at its top is only linked, and covered again. */
const wouldShow = (cache: string, { path, source, isWritable }: Mount): boolean =>
  source !== path && isWithin(cache, path) && (isWritable || dirname(path) !== cache)

/**
 * Gives the sandbox a cache of its own for each of the user's. It takes the place of the user's, so that paths in build
 * output stay true. Where that can't be, a variable sends the tools to it.
 */
export const openCaches = (request: CacheRequest): Caches => {
  const { store, opened, covers } = request
  const kinds = request.kinds
    .map((kind) => ({ ...kind, path: realPath(kind.path) }))
    .filter(({ path }) => !opened.some((folder) => isWithin(folder, path)))
  const others = request.mounts.filter((mount) => !covers.includes(mount))
  const near = request.project.flatMap((folder) => [folder, ...listFolder(folder).map((name) => join(folder, name))])
  const mirrors: Array<CacheMirror> = []
  let mounts = request.mounts
  let env: Env = {}
  for (const kind of kinds) {
    const { name, path } = kind
    const [target, linkRoot] = [makePrivateFolder(join(store, name)), join(OURS, "user", name)]
    const exists = isFolder(path)
    const isEntangled =
      others.some((mount) => isWithin(path, mount.path)) ||
      kinds.some((other) => other !== kind && isWithin(other.path, dirname(path)))
    const inside = covers.filter((cover) => isWithin(path, cover.path))
    if (exists && !isEntangled) mounts = [...mounts.filter((mount) => !inside.includes(mount)), writable(path, target)]
    else {
      mounts = [...mounts, writable(join(OURS, "caches", name), target)]
      env = { ...env, ...kind.redirect(join(OURS, "caches", name)) }
    }
    if (!exists || request.mounts.some((mount) => wouldShow(path, mount))) continue
    const coveredAgain = inside.map((cover) => ({ ...cover, path: join(linkRoot, relative(path, cover.path)) }))
    mounts = [...mounts, readOnly(linkRoot, path), ...coveredAgain]
    const limit = hasManifest(near, kind) ? ENTRIES.own : ENTRIES.other
    const beyondLimit = request.network && kind.isRefetched ? "skip" : "link"
    mirrors.push({ ...kind, source: path, linkRoot, target, limit, beyondLimit })
  }
  const fill = Effect.forEach(mirrors, (mirror) => inSlices(() => updateMirror(mirror)), { discard: true })
  return { mounts, env, fill }
}
