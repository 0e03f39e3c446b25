import * as fs from "node:fs"
import { basename, join } from "node:path"
import { randomHex } from "../../domain/random.ts"
import { ifPresent, listFolder, makePrivateFolder } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { isAlive } from "../../host/owner.ts"
import { statsAt } from "../../host/stats.ts"
import { journalIds, journalPath, readJournal } from "./journal.ts"
import { contentsFolder, firstVersionObjects, storeFolder } from "./store.ts"

/** A file that the user's repository has too takes no room of ours. */
const bytesIn = (path: string): number => {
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

/** Drops the oldest checkpoints until the store fits. Those of `spared`, and of runs that are still going, stay. */
export const evict = (home: Home, spared: string, maxBytes: number): void => {
  const store = storeFolder(home)
  let excess = maxBytes === Infinity ? 0 : bytesIn(store) - maxBytes
  for (const { paths, isInUse } of excess > 0 ? lotsOf(home, spared) : []) {
    if (excess <= 0) return
    for (const path of isInUse() ? [] : paths) {
      // Moved first, so that no run takes over a cache that is half gone. A crash leaves it first in line.
      const doomed = join(makePrivateFolder(join(store, "cache")), `dropped-${randomHex(8)}`)
      ifPresent(() => fs.renameSync(path, doomed))
      excess -= bytesIn(doomed)
      fs.rmSync(doomed, { recursive: true, force: true })
    }
  }
}
