import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type SystemError, systemError, trying } from "../domain/errors.ts"
import { type Events, warn } from "../domain/events.ts"
import { parseJson } from "../domain/json.ts"
import { randomHex } from "../domain/random.ts"
import { copyVerbatim } from "../host/copy-verbatim.ts"
import { ifPresent, isWithin, listFolder, makePrivateFolder, readTextFile, writeAtomically } from "../host/files.ts"
import { type Home, storePath } from "../host/home.ts"
import { isAlive } from "../host/owner.ts"
import { statsAt } from "../host/stats.ts"

// While a check runs on the original files, the run's own versions wait in a folder of the home: `own/` beside
// `original/`. Its journal is written when both are whole and before the working tree is touched, and goes last.

const Journal = Schema.Struct({
  version: Schema.Literal(1),
  root: Schema.String,
  names: Schema.Array(Schema.String),
  /** Folders that are there only to hold an original, the deepest first. */
  made: Schema.Array(Schema.String),
})
type Journal = typeof Journal.Type

export interface Swap<R> {
  readonly home: Home
  readonly owner: string
  readonly root: string
  readonly names: ReadonlyArray<string>
  /** Writes the originals into a folder. A name that it leaves out is taken away for the time. */
  readonly stage: (folder: string) => Effect.Effect<void, SystemError, R>
  /** Where an original goes that was edited while it stood in. */
  readonly keepIn: string
}

const BESIDE = ".hermes-run"
const DRAFT = ".hermes-swap"

const remove = (path: string): void => void ifPresent(() => fs.rmSync(path, { recursive: true, force: true }))

const isSame = (one: string, other: string): boolean => {
  const [a, b] = [statsAt(one), statsAt(other)]
  if (!a || !b) return a === b
  if (a.isSymbolicLink()) return b.isSymbolicLink() && fs.readlinkSync(one) === fs.readlinkSync(other)
  if (a.isFile()) return b.isFile() && a.size === b.size && fs.readFileSync(one).equals(fs.readFileSync(other))
  const names = b.isDirectory() ? [...listFolder(one), ...listFolder(other)] : undefined
  return names?.every((name) => isSame(join(one, name), join(other, name))) ?? false
}

const foldersAbove = (name: string): Array<string> =>
  dirname(name) === "." ? [] : [...foldersAbove(dirname(name)), dirname(name)]

/** A link or a file where a folder was must itself make way, so that nothing is ever written through a link. */
const inTheWay = (root: string, name: string): string =>
  foldersAbove(name).find((folder) => statsAt(join(root, folder))?.isDirectory() === false) ?? name

/** Makes `to` the same as `from`, which may be nothing. A file is replaced in one step. */
const put = (from: string, to: string): void => {
  const [source, old] = [statsAt(from), statsAt(to)]
  const draft = join(dirname(to), DRAFT)
  if (!source || source.isDirectory() || old?.isDirectory()) remove(to)
  if (!source) return
  remove(draft)
  copyVerbatim(from, draft)
  const { uid, gid } = old ?? fs.statSync(dirname(to))
  if (process.getuid?.() === 0) fs.lchownSync(draft, uid, gid)
  // Python's bytecode cache goes by size and whole seconds, and would run the version that was here before.
  const seconds = Math.max(Date.now() / 1000, Math.floor(Math.max(old?.mtimeMs ?? 0, source.mtimeMs) / 1000) + 1)
  fs.lutimesSync(draft, seconds, seconds)
  fs.renameSync(draft, to)
}

const flush = (path: string): void => {
  const fd = fs.openSync(path, "r")
  try {
    fs.fsyncSync(fd)
  } finally {
    fs.closeSync(fd)
  }
}

const setAside = (folder: string, root: string, wanted: ReadonlyArray<string>): Journal => {
  const all = new Set(wanted.map((name) => inTheWay(root, name)))
  const names = [...all].filter((name) => !foldersAbove(name).some((above) => all.has(above)))
  const made = [...new Set(names.flatMap(foldersAbove))].filter((name) => !statsAt(join(root, name))).reverse()
  for (const name of names.filter((each) => statsAt(join(root, each)))) {
    copyVerbatim(join(root, name), join(folder, "own", name))
    if (statsAt(join(root, name))?.isFile()) flush(join(folder, "own", name))
  }
  const journal = { version: 1, root, names, made } as const
  writeAtomically(join(folder, "journal.json"), JSON.stringify(journal))
  flush(join(folder, "journal.json"))
  return journal
}

const freeName = (path: string, number = 1): string => {
  const name = number === 1 ? path : `${path}-${number}`
  return statsAt(name) ? freeName(path, number + 1) : name
}

/** `keepIn` is given while the run lives. Then an edit is most likely the check's, and the run's version wins. */
const bringBack = (folder: string, { root, names, made }: Journal, keepIn?: string): Array<string> => {
  const warnings = names.flatMap((name): string | [] => {
    const [path, own] = [join(root, name), join(folder, "own", name)]
    const blocked = inTheWay(root, name)
    if (blocked !== name) {
      const beside = freeName(join(root, blocked + BESIDE))
      put(own, beside)
      return `${join(root, blocked)} is no longer a folder, so the run's version of ${name} is in ${beside}.`
    }
    remove(join(dirname(path), DRAFT))
    const isUnedited = !statsAt(path) || isSame(path, join(folder, "original", name))
    if (isUnedited) put(own, path)
    if (isUnedited || isSame(path, own)) return []
    if (keepIn) {
      const kept = freeName(join(keepIn, name))
      copyVerbatim(path, kept)
      put(own, path)
      return `${path} was edited during the check on the original tests. That edit is kept in ${kept}.`
    }
    if (!statsAt(own)) return `${path} was edited after a run that had deleted it was killed, so it stays.`
    const beside = freeName(path + BESIDE)
    put(own, beside)
    return `${path} was edited after a run was killed, so that run's version is beside it, in ${beside}.`
  })
  for (const path of made.filter((name) => inTheWay(root, name) === name).map((name) => join(root, name)))
    if (statsAt(path)?.isDirectory() && listFolder(path).length === 0) fs.rmdirSync(path)
  fs.rmSync(join(folder, "journal.json"))
  return warnings
}

/** Runs `work` with the originals in place. */
export const withSwap = <A, E, R, R2>(
  { home, owner, root, names, stage, keepIn }: Swap<R2>,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | SystemError, R | R2 | Events> =>
  Effect.uninterruptibleMask(
    Effect.fnUntraced(function* (restore) {
      const folder = storePath(home, "swaps", `${owner}.${randomHex(8)}`)
      const journal = yield* trying(systemError, () => makePrivateFolder(join(folder, "original"))).pipe(
        Effect.flatMap((originals) => restore(stage(originals))),
        Effect.zipRight(trying(systemError, () => setAside(folder, root, names))),
        Effect.onError(() => Effect.ignore(trying(systemError, () => remove(folder)))),
      )
      const place = trying(systemError, () => {
        for (const name of journal.names) put(join(folder, "original", name), join(root, name))
      })
      const exit = yield* Effect.exit(Effect.zipRight(place, restore(work)))
      const warnings = yield* trying(
        (why) => systemError(`${why}; the run's own versions are in ${join(folder, "own")}`),
        () => bringBack(folder, journal, keepIn),
      )
      yield* Effect.forEach(warnings, warn)
      yield* trying(systemError, () => remove(folder))
      return yield* exit
    }),
  )

/** Finishes the swaps that killed runs left in or around `place`, and says what it did. */
export const returnOwnVersions = (home: Home, place: string): Array<string> =>
  listFolder(storePath(home, "swaps")).flatMap((name) => {
    if (isAlive(home, name.split(".")[0] ?? "")) return []
    const folder = storePath(home, "swaps", name)
    const text = readTextFile(join(folder, "journal.json"))
    if (text === undefined) remove(folder)
    const journal = parseJson(text ?? "")
    if (!Schema.is(Journal)(journal) || !(isWithin(journal.root, place) || isWithin(place, journal.root))) return []
    const warnings = bringBack(folder, journal)
    remove(folder)
    return [`A run was killed with the original tests in place in ${journal.root}. Its own are back.`, ...warnings]
  })
