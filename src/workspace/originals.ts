import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import { realPath } from "../host/files.ts"
import type { Processes } from "../host/processes.ts"
import { isFile } from "../host/stats.ts"
import type { Changes } from "./changes/changes.ts"
import { type Change, extractOriginals, originalText } from "./changes/record.ts"
import type { GitEffect } from "./git.ts"
import { type Swap, withSwap } from "./swap.ts"
import { holdsTestSettings } from "./test-files.ts"
import { withOriginalSettings } from "./test-settings.ts"

/** A file that the run changed, to be put back for a check. */
export interface Original {
  readonly change: Change
  /** What stands in, where only a part of the file is put back. */
  readonly text?: string | undefined
}

export type SwapPlace = Omit<Swap<never>, "names" | "stage">

const ownText = (path: string): string => (realPath(path) === path && isFile(path) ? fs.readFileSync(path, "utf8") : "")

/** The tests, and the protected files, among the run's work. New files are the run's to write. */
export const changedTests = (
  work: ReadonlyArray<Change>,
  { root, isTest, isProtected }: Changes,
): GitEffect<Array<Original>> =>
  Effect.forEach(
    work.filter(({ isNew }) => !isNew),
    Effect.fnUntraced(function* (change): Effect.fn.Return<Array<Original>, SystemError, Processes> {
      const { path, hasOriginal } = change
      if (isProtected(path) || isTest(path)) return [{ change }]
      if (!holdsTestSettings(path)) return []
      if (!hasOriginal) return [{ change }]
      const own = yield* trying(systemError, () => ownText(join(root, path)))
      const original = yield* originalText(change)
      const text = withOriginalSettings(path, original, own)
      return text === undefined ? [] : [{ change, text: own === "" ? undefined : text }]
    }),
  ).pipe(Effect.map((all) => all.flat()))

/** Runs `work` with these files as they were at the start. */
export const withOriginals = <A, E, R>(
  place: SwapPlace,
  originals: ReadonlyArray<Original>,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | SystemError, R | Events | Processes> => {
  const changes = originals.map(({ change }) => change)
  const lost = changes.find(({ hasOriginal }) => !hasOriginal)
  if (lost) return new SystemError({ message: `no copy of ${lost.path} as it was could be kept` })
  const stage = (folder: string): GitEffect<void> =>
    Effect.zipRight(
      extractOriginals(
        originals.flatMap(({ change, text }) => (text === undefined ? change : [])),
        folder,
      ),
      trying(systemError, () => {
        for (const { change, text } of originals) {
          if (text === undefined) continue
          fs.mkdirSync(dirname(join(folder, change.path)), { recursive: true })
          fs.writeFileSync(join(folder, change.path), text)
        }
      }),
    )
  return withSwap({ ...place, names: changes.map(({ path }) => path), stage }, work)
}
