import * as fs from "node:fs"
import { dirname, join } from "node:path"
import type * as Effect from "effect/Effect"
import { findGitRoot, isWithin, makePrivateFolder, realPath } from "../../host/files.ts"
import type { Home } from "../../host/home.ts"
import type { HostService } from "../../host/host.ts"
import { resolvePath } from "../../host/host.ts"
import { isFolder } from "../../host/stats.ts"
import type { BackendRequest } from "../backend.ts"
import { credentialFiles } from "../credential-files.ts"
import type { Confinement } from "./bubblewrap.ts"
import { cacheKinds } from "./cache-kinds.ts"
import { keptCaches, openCaches } from "./caches.ts"
import { confinedEnvironment, npmrcWithoutLogins } from "./environment.ts"
import type { CommitAccess } from "./git-mounts.ts"
import { commitAccess, gitFolders } from "./git-mounts.ts"
import type { Mount } from "./mounts.ts"
import { emptyFolder, OURS, protecting, readOnly, revealing, writable } from "./mounts.ts"

export interface SandboxRequest extends BackendRequest {
  readonly mode: "read-only" | "workspace-write"
  readonly network: boolean
  /** More folders to open, as the user wrote them. */
  readonly writable: ReadonlyArray<string>
  readonly home: Home
  readonly host: HostService
}

/** What a sandbox shows, and what must be seen to while it runs. */
export interface MountPlan extends Confinement {
  /** The request's `writable`, as real paths. */
  readonly added: ReadonlyArray<string>
  /** The repository, if commits can be made in it. */
  readonly git: CommitAccess | undefined
  readonly fillCaches: Effect.Effect<void>
}

const addedFolder = ({ host, folder }: SandboxRequest, given: string): string => {
  const path = resolvePath(host, folder, given)
  if (given.trim() !== "" && isFolder(path)) return realPath(path)
  throw new Error(
    `--add-dir (sandbox.writable) names "${given}", but there is no folder ${given.trim() && path}`.trim(),
  )
}

/** An empty folder or file in place of each credential. Tools take that better than one that can't be read. */
const credentialCovers = ({ home, host }: SandboxRequest, temp: string): Array<Mount> =>
  credentialFiles(home, host)
    .filter((path) => fs.existsSync(path))
    .map((path, index) => {
      if (fs.statSync(path).isDirectory()) return emptyFolder(realPath(path))
      const standIn = join(temp, `cover-${index}`)
      fs.writeFileSync(standIn, path.endsWith("/.npmrc") ? npmrcWithoutLogins(fs.readFileSync(path, "utf8")) : "")
      return readOnly(realPath(path), standIn)
    })

/** Makes in `temp` what the sandbox needs. Throws a sentence's worth of what is wrong. */
export const layOut = (request: SandboxRequest, temp: string): MountPlan => {
  const { cwd, folder, home, host, network } = request
  const canWrite = request.mode === "workspace-write"
  const added = request.writable.map((given) => addedFolder(request, given))
  const opened = [...(canWrite ? [cwd] : []), ...added]
  const exchange = { ours: makePrivateFolder(join(temp, "exchange")), theirs: join(OURS, "exchange") }
  const git = gitFolders(cwd)
  const commits = git && canWrite ? commitAccess(git, temp) : undefined
  const covers = credentialCovers(request, temp)

  const hiding = [
    // Daemons' sockets live here, and a read-only mount does not stop a connection.
    emptyFolder("/run"),
    writable("/tmp", makePrivateFolder(join(temp, "tmp"))),
    emptyFolder(realPath(home.root)),
    // TMPDIR may lie in the working folder, from where the stand-ins in ours could be changed.
    ...(isWithin("/tmp", temp) && !opened.some((path) => isWithin(path, temp)) ? [] : [emptyFolder(dirname(temp))]),
  ]
  const working = [readOnly(cwd), ...opened.map((path) => writable(path)), ...(commits?.mounts ?? [])]
  const needed = [
    ...request.readable,
    ...(git ? [git.root, git.common] : []),
    findGitRoot(folder) ?? folder,
    join(host.userHome, ".gitconfig"),
    ...(network ? ["/etc/resolv.conf"] : []),
  ].map((path) => realPath(path))

  const env = confinedEnvironment(request.env)
  const caches = openCaches({
    kinds: cacheKinds(env, host.userHome),
    store: canWrite ? keptCaches(home, gitFolders(folder)?.common ?? folder) : join(temp, "caches"),
    project: [...new Set([cwd, git?.root ?? cwd])],
    network,
    opened,
    covers,
    mounts: revealing([...hiding, ...working, ...covers, writable(exchange.theirs, exchange.ours)], needed),
  })
  return {
    network,
    exchange,
    added,
    env: { ...env, ...caches.env },
    mounts: protecting(caches.mounts, request.protectedPaths),
    git: commits,
    fillCaches: caches.fill,
  }
}
