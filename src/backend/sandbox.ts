import * as fs from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { holdsSecret } from "../config/secrets.ts"
import { SystemError, systemError, trying } from "../domain/errors.ts"
import { InitFailed } from "../domain/failure.ts"
import { type ExecOptions, exec, execOk, type Finished } from "../host/exec.ts"
import { findGitRoot, readTextFile, realPath } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import type { Env, HostService } from "../host/host.ts"
import type { Launch } from "../host/processes.ts"
import { Processes } from "../host/processes.ts"
import { credentialFiles } from "./credential-files.ts"

export interface SandboxRequest {
  readonly mode: "read-only" | "workspace-write"
  readonly network: boolean
  readonly cwd: string
  readonly home: Home
  readonly host: HostService
  readonly env: Env
  /** What must stay visible even though it lies in a hidden place: stored output, skills, our own programs. */
  readonly readable: ReadonlyArray<string>
}

/** Rewrites a launch so that it runs confined. */
export type Confine = <L extends Omit<Launch, "env">>(launch: L) => L

export interface Sandbox {
  readonly confine: Confine
  /** Runs a helper program inside. */
  readonly exec: (launch: Omit<Launch, "env">, options?: ExecOptions) => Effect.Effect<Finished, SystemError, Processes>
  /** The environment to launch with: the request's, less its secrets. */
  readonly env: Env
}

interface Mount {
  readonly path: string
  readonly args: ReadonlyArray<string>
}

const writable = (path: string): Mount => ({ path, args: ["--bind-try", path, path] })
const readOnly = (path: string): Mount => ({ path, args: ["--ro-bind-try", path, path] })
const hidden = (path: string): Array<Mount> => {
  const stats = fs.existsSync(path) ? fs.statSync(path) : undefined
  if (!stats) return []
  return [{ path, args: stats.isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path] }]
}

interface GitFolders {
  readonly root: string
  /** This checkout's HEAD and index. */
  readonly own: string
  /** Objects, refs, hooks and config: the same folder, except in a linked worktree. */
  readonly common: string
}

const gitFolders = (cwd: string): GitFolders | undefined => {
  const root = findGitRoot(cwd)
  if (!root) return undefined
  const own = realPath(resolve(root, readTextFile(join(root, ".git"))?.match(/^gitdir: (.*)/)?.[1] ?? ".git"))
  if (!fs.existsSync(join(own, "HEAD"))) return undefined
  return { root, own, common: realPath(resolve(own, readTextFile(join(own, "commondir"))?.trim() ?? ".")) }
}

/** What git, run later outside the sandbox, would obey. */
const OBEYED = ["hooks", "config", "config.worktree", "commondir", "gitdir", "info", "modules", "worktrees"]

const commitMounts = ({ root, own, common }: GitFolders): Array<Mount> => [
  readOnly(join(root, ".git")),
  writable(own),
  ...(own === common ? [] : ["objects", "refs", "logs"].map((name) => writable(join(common, name)))),
  ...OBEYED.map((name) => readOnly(join(own, name))),
]

const mountsFor = (request: SandboxRequest, git: GitFolders | undefined, temp: string): Array<Mount> => {
  const { cwd, home } = request
  const canWrite = request.mode === "workspace-write"
  const secrets = [home.root, ...credentialFiles(home, request.host)].map((path) => realPath(path))
  const mounts = [
    // Daemons' sockets live here, and a read-only mount does not stop a connection.
    ...hidden("/run"),
    ...(request.network ? [readOnly(realPath("/etc/resolv.conf"))] : []),
    { path: "/tmp", args: ["--bind", temp, "/tmp"] },
    ...secrets.flatMap(hidden),
    ...[...request.readable, ...(git ? [git.root, git.common] : [])].map((path) => readOnly(realPath(path))),
    canWrite ? writable(cwd) : readOnly(cwd),
    ...(git && canWrite ? commitMounts(git) : []),
  ]
  // A folder is mounted before what lies in it, so the narrower rule wins.
  return mounts.sort((a, b) => a.path.length - b.path.length)
}

const isSecretVariable = (name: string, value = ""): boolean =>
  holdsSecret(name, value) || /^(SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS)$/.test(name)

const REMEDY =
  "Install bubblewrap (Linux only) and allow unprivileged user namespaces; a container may need " +
  "--security-opt seccomp=unconfined, and Ubuntu 24.04 an AppArmor profile for bwrap."

export const openSandbox = (request: SandboxRequest): Effect.Effect<Sandbox, InitFailed, Processes | Scope.Scope> =>
  Effect.gen(function* () {
    const processes = yield* Processes
    const { args, planted } = yield* trying(systemError, () => {
      const git = gitFolders(request.cwd)
      if (git && request.mode === "workspace-write") fs.mkdirSync(join(git.common, "hooks"), { recursive: true })
      const mounts = mountsFor(request, git, fs.mkdtempSync(join(processes.tempFolder(), "tmp-")))
      const obeyed = git ? ["commondir", "config.worktree"].map((name) => join(git.own, name)) : []
      return { args: mounts.flatMap((mount) => mount.args), planted: obeyed.filter((path) => !fs.existsSync(path)) }
    })
    // A file that doesn't exist can't be mounted over, so one that appears is removed.
    const removePlanted = Effect.sync(() => planted.map((path) => fs.rmSync(path, { recursive: true, force: true })))
    yield* Effect.addFinalizer(() => Effect.zipRight(processes.terminateAll, removePlanted))

    const isolation = ["--unshare-all", ...(request.network ? ["--share-net"] : []), "--cap-drop", "ALL"]
    const base = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    const confine: Confine = (launch) => ({
      ...launch,
      command: "bwrap",
      args: [
        ...isolation,
        ...base,
        ...args,
        "--setenv",
        "TMPDIR",
        "/tmp",
        "--chdir",
        launch.cwd,
        "--",
        launch.command,
        ...launch.args,
      ],
      cwd: "/",
    })
    const env = Object.fromEntries(
      Object.entries(request.env).filter(([name, value]) => !isSecretVariable(name, value)),
    )
    const trial = yield* execOk(confine({ command: "sh", args: ["-c", "echo $$"], cwd: request.cwd, env }))
    if (trial.toString().trim() !== "2") return yield* new SystemError({ message: "bwrap gave no process namespace" })
    return { confine, env, exec: (launch, options) => exec(confine({ ...launch, env }), options) } satisfies Sandbox
  }).pipe(
    Effect.mapError(
      ({ message }) =>
        new InitFailed({ reason: "sandbox", message: `The sandbox can't run here (${message}). ${REMEDY}` }),
    ),
  )
