import * as fs from "node:fs"
import { basename, join } from "node:path"
import { randomHex } from "../../domain/random.ts"
import { ifPresent, listFolder, makePrivateFolder } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { isAlive } from "../../host/owner.ts"
import { statsAt } from "../../host/stats.ts"
import type { Transition } from "./journal.ts"
import { hashesIn, journalIds, journalPath, readJournal } from "./journal.ts"
import { contentsFolder, firstVersionObjects, storeFolder } from "./store.ts"

/** A file that the user's repository has too takes no room of ours. */
export const bytesIn = (path: string): number => {
  const stats = statsAt(path)
  if (!stats?.isDirectory()) return stats?.nlink === 1 ? stats.blocks * 512 : 0
  return listFolder(path).reduce((sum, name) => sum + bytesIn(`${path}/${name}`), stats.blocks * 512)
}

/** Things that go together. */
interface Lot {
  readonly paths: ReadonlyArray<string>
  readonly isInUse: () => boolean
}

const timeOf = (path: string): number => statsAt(path)?.mtimeMs ?? 0

/** In the order in which they are dropped: what only saves time, then the oldest checkpoints. */
const lotsOf = (home: Home, spared: string): Array<Lot> => {
  const store = storeFolder(home)
  const pathsOf = (id: string): Array<string> => [journalPath(store, id), contentsFolder(store, id)]
  const isInUse = (id: string): boolean =>
    id === spared ||
    listFolder(contentsFolder(store, id)).some(
      (name) => name.endsWith(".git") && isAlive(home, basename(name, ".git")),
    ) ||
    isAlive(home, readJournal(store, id).steps.at(-1)?.owner ?? "")
  const withContents = new Set(listFolder(join(store, "contents")))
  const ids = [...new Set([...journalIds(store), ...withContents])]
  const firstVersion = fs.existsSync(firstVersionObjects(store))
    ? ids.filter((id) => readJournal(store, id).steps[0]?.version === 1)
    : []
  const byAge = ids
    .filter((id) => !firstVersion.includes(id))
    .map((id) => ({ id, at: timeOf(journalPath(store, id)) || timeOf(contentsFolder(store, id)) }))
    .sort((a, b) => a.at - b.at)
  return [
    ...listFolder(join(store, "cache")).map((name) => ({ paths: [join(store, "cache", name)], isInUse: () => false })),
    {
      paths: [...firstVersion.flatMap(pathsOf), join(store, "store.git"), join(store, "indexes")],
      isInUse: () => firstVersion.some(isInUse),
    },
    ...byAge.map(({ id }) => ({ paths: pathsOf(id), isInUse: () => isInUse(id) })),
  ]
}

/**
 * Drops the oldest checkpoints until the store fits, and gives the bytes by which it still doesn't. Those of `spared`,
 * and of runs that are still going, stay.
 */
export const evict = (home: Home, spared: string, maxBytes: number): number => {
  const store = storeFolder(home)
  let excess = maxBytes === Infinity ? 0 : bytesIn(store) - maxBytes
  for (const { paths, isInUse } of excess > 0 ? lotsOf(home, spared) : []) {
    if (excess <= 0) break
    for (const path of isInUse() ? [] : paths) {
      // Moved first, so that no run takes over a cache that is half gone. A crash leaves it first in line.
      const doomed = join(makePrivateFolder(join(store, "cache")), `dropped-${randomHex(8)}`)
      ifPresent(() => fs.renameSync(path, doomed))
      excess -= bytesIn(doomed)
      fs.rmSync(doomed, { recursive: true, force: true })
    }
  }
  return excess
}

/** The room that the versions in `changes` take in the journal `id`. */
export const bytesOfVersions = (store: string, id: string, changes: ReadonlyArray<Transition>): number =>
  hashesIn(changes).reduce((sum, hash) => sum + bytesIn(join(contentsFolder(store, id), hash)), 0)

/** Frees `bytes` of a session's own, the oldest first. Each file's first and last versions stay, so it can be undone whole. */
export const dropMiddleVersions = (store: string, id: string, bytes: number): void => {
  const { steps } = readJournal(store, id)
  const all = steps.flatMap(({ changes = [] }) => changes)
  const firsts = new Map(all.toReversed().map(({ path, before }) => [path, before]))
  const lasts = new Map(all.map(({ path, after }) => [path, after]))
  const held = steps.flatMap(({ changes, holds }) => (changes ? [] : holds.map(({ file }) => file?.before)))
  const needed = new Set([...firsts.values(), ...lasts.values(), ...held].map((state) => state?.hash))
  let excess = bytes
  for (const hash of [...new Set(hashesIn(all).reverse())].reverse()) {
    if (excess <= 0) return
    if (needed.has(hash)) continue
    const path = join(contentsFolder(store, id), hash)
    excess -= bytesIn(path)
    fs.rmSync(path, { force: true })
  }
}
