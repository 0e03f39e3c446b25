import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { SystemError, systemError, trying } from "../../domain/errors.ts"
import { execOk } from "../../host/exec.ts"
import { errorCode, ifPresent, makePrivateFolder, realPath } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import { storePath } from "../../host/home.ts"
import type { Env, HostService } from "../../host/host.ts"
import { type Git, type GitEffect, gitIn } from "../git.ts"
import type { FileState } from "./journal.ts"

/** A bare git repository of our own, used for its objects alone: it has no commits and no refs. */
export interface Store {
  readonly home: Home
  readonly folder: string
  /** Makes git use the store, and nothing of the user's configuration. */
  readonly env: Env
  readonly git: Git
}

/** Files are stored byte for byte, whatever the project's .gitattributes say. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"

export const storeFolder = (home: Home): string => storePath(home, "checkpoints")

export const openStore = ({ home, host }: { readonly home: Home; readonly host: HostService }): GitEffect<Store> =>
  Effect.gen(function* () {
    const folder = yield* trying(systemError, () => realPath(makePrivateFolder(storeFolder(home))))
    const repository = join(folder, "store.git")
    const isolated = { PATH: host.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }
    if (!fs.existsSync(repository)) {
      // Made aside and renamed, so that two first runs can't see each other's half.
      const draft = yield* trying(systemError, () => fs.mkdtempSync(`${repository}-`))
      yield* gitIn(draft, isolated)(["init", "--quiet", "--bare", "--template="])
      yield* trying(systemError, () => {
        fs.writeFileSync(join(makePrivateFolder(join(draft, "info")), "attributes"), ATTRIBUTES)
        try {
          fs.renameSync(draft, repository)
        } catch (error) {
          fs.rmSync(draft, { recursive: true })
          if (errorCode(error) !== "ENOTEMPTY") throw error
        }
      })
    }
    const env = { ...isolated, GIT_DIR: repository }
    return { home, folder, env, git: gitIn(folder, env) }
  })

export const SYMLINK = "120000"
export const EXECUTABLE = "100755"

/** The mode that git gives what is at `path`; `undefined` if it is no file or link. */
export const modeAt = (path: string): string | undefined => {
  const stats = ifPresent(() => fs.lstatSync(path))
  if (stats?.isSymbolicLink()) return SYMLINK
  if (!stats?.isFile()) return undefined
  return stats.mode & 0o100 ? EXECUTABLE : "100644"
}

/** Stores what is at `path` now, whatever its size and whether or not it is ignored. */
export const saveFile = (store: Store, path: string): GitEffect<FileState> =>
  Effect.gen(function* () {
    const mode = yield* trying(systemError, () => modeAt(path))
    if (mode === undefined) return null
    const hash = yield* mode === SYMLINK
      ? store.git(["hash-object", "-w", "--stdin"], yield* trying(systemError, () => fs.readlinkSync(path)))
      : store.git(["hash-object", "-w", "--no-filters", "--", path])
    return { mode, hash }
  })

/** Looks up the content of each of `states`; a missing file's is empty. */
export const loadContents = (store: Store, states: ReadonlyArray<FileState>): GitEffect<(state: FileState) => Buffer> =>
  Effect.gen(function* () {
    const hashes = new Set(states.flatMap((state) => state?.hash ?? []))
    const input = Array.from(hashes, (hash) => `${hash}\n`).join("")
    const output = yield* execOk(
      { command: "git", args: ["cat-file", "--batch"], cwd: store.folder, env: store.env },
      { input },
    )
    const contents = new Map<string | undefined, Buffer>()
    let at = 0
    for (const hash of hashes) {
      const start = output.indexOf("\n", at) + 1
      const size = Number(output.toString("latin1", at, start).split(" ")[2])
      if (Number.isNaN(size))
        return yield* new SystemError({ message: `The checkpoint store has lost the object ${hash}.` })
      contents.set(hash, output.subarray(start, start + size))
      at = start + size + 1
    }
    return (state) => contents.get(state?.hash) ?? Buffer.alloc(0)
  })
