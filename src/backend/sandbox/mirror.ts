import * as fs from "node:fs"
import { join } from "node:path"
import { randomHex } from "../../domain/random.ts"
import { attempt } from "../../host/attempt.ts"
import { visibleEntries } from "../../host/files.ts"
import { isVisibleFile } from "../../host/stats.ts"

// A copy-on-write view of a folder without overlayfs, which old bubblewraps, containers and two runs at once can't use:
// real folders, so that files can be added; copies of small files, which tools rewrite; and links to all the rest.

/** Patterns are matched against paths relative to the folder. */
export interface MirrorRules {
  readonly skipped?: RegExp
  /** Folders that never change once they are there, and so are linked whole. */
  readonly whole?: RegExp
  /** What such a folder was unpacked from. If that is there, the tool unpacks it again: some refuse a link. */
  readonly archiveOf?: (folder: string) => string
  /** Files to copy, however big. */
  readonly isRewritten?: (file: string) => boolean
  /** The most entries to make, those nearest the top first. */
  readonly limit: number
  /** A folder that is linked can be read but not added to. */
  readonly beyondLimit: "link" | "skip"
}

export interface CacheMirror extends MirrorRules {
  readonly source: string
  /** Where links lead: the source, as the mirror's user sees it. */
  readonly linkRoot: string
  readonly target: string
}

const COPIED_BYTES = 16 * 1024
const READABLE_BY_OTHERS = 0o044

// Others use both folders meanwhile. An entry that can't be mirrored is one that is downloaded again.

const isLeftOut = ({ source, skipped, whole, archiveOf }: CacheMirror, path: string): boolean =>
  skipped?.test(path) === true ||
  (archiveOf !== undefined && whole?.test(path) === true && isVisibleFile(join(source, archiveOf(path))))

const sourceEntries = (mirror: CacheMirror, folder: string): Array<fs.Dirent> =>
  visibleEntries(join(mirror.source, folder)).filter(({ name }) => !isLeftOut(mirror, join(folder, name)))

/** The folders to make, with what each holds. */
function* chooseFolders(mirror: CacheMirror): Generator<void, Map<string, Array<fs.Dirent>>> {
  const chosen = new Map<string, Array<fs.Dirent>>()
  const queue = [""]
  let room = mirror.limit
  for (const folder of queue) {
    if (room <= 0) break
    const entries = sourceEntries(mirror, folder)
    yield
    if (entries.length > room && folder !== "") continue
    room -= entries.length
    chosen.set(folder, entries)
    for (const entry of entries)
      if (entry.isDirectory() && !mirror.whole?.test(join(folder, entry.name))) queue.push(join(folder, entry.name))
  }
  return chosen
}

/** `at` is where it goes, and `present` what is there now. What the sandbox wrote stays, unless the user's is newer. */
const mirrorFile = (mirror: CacheMirror, path: string, at: string, present: fs.Dirent | undefined): void => {
  const file = join(mirror.source, path)
  const { size, mode, ctimeMs } = fs.lstatSync(file)
  if (present && fs.lstatSync(at).mtimeMs > ctimeMs) return
  // Settings lie at the top. They, and private files, may hold a password, of which we store no copy.
  const mayCopy = path.includes("/") && (mode & READABLE_BY_OTHERS) !== 0
  const draft = `${at}.${randomHex(8)}`
  if (mirror.isRewritten?.(file) || (mayCopy && size <= COPIED_BYTES))
    fs.copyFileSync(file, draft, fs.constants.COPYFILE_EXCL)
  else fs.symlinkSync(join(mirror.linkRoot, path), draft)
  fs.renameSync(draft, at)
}

/** Brings the target up to date with the source, a step at a time. */
export function* updateMirror(mirror: CacheMirror): Generator<void, void> {
  const chosen = yield* chooseFolders(mirror)

  function* update(folder: string, location: string): Generator<void, void> {
    // A sandbox can swap any of these folders for a link at any time, so each is held open and reached by descriptor.
    const fd = attempt(() => fs.openSync(location, fs.constants.O_DIRECTORY | fs.constants.O_NOFOLLOW))
    if (fd === undefined) return
    try {
      const here = `/proc/self/fd/${fd}`
      const present = new Map(visibleEntries(here).map((entry) => [entry.name, entry]))
      const wanted = new Map((chosen.get(folder) ?? sourceEntries(mirror, folder)).map((entry) => [entry.name, entry]))
      for (const name of new Set([...present.keys(), ...wanted.keys()])) {
        const [path, at] = [join(folder, name), join(here, name)]
        if (attempt(() => updateEntry(path, at, wanted.get(name), present.get(name)))) yield* update(path, at)
        yield
      }
    } finally {
      fs.closeSync(fd)
    }
  }

  /** Gives true for a folder whose entries need updating too. */
  const updateEntry = (
    path: string,
    at: string,
    wanted: fs.Dirent | undefined,
    present: fs.Dirent | undefined,
  ): boolean => {
    const [link, isWhole] = [join(mirror.linkRoot, path), mirror.whole?.test(path) === true]
    if (present?.isDirectory()) return !isWhole && !mirror.skipped?.test(path)
    if (wanted?.isFile()) {
      mirrorFile(mirror, path, at, present)
      return false
    }
    const isLinked = wanted?.isDirectory()
      ? !chosen.has(path) && (isWhole || mirror.beyondLimit === "link")
      : wanted?.isSymbolicLink()
    if (isLinked && !present) fs.symlinkSync(link, at)
    if (!isLinked && present?.isSymbolicLink() && fs.readlinkSync(at) === link) fs.unlinkSync(at)
    if (chosen.has(path)) fs.mkdirSync(at, { recursive: true })
    return chosen.has(path)
  }

  yield* update("", mirror.target)
}
