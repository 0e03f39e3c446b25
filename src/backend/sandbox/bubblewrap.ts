import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { SystemError } from "../../domain/errors.ts"
import { oneLine } from "../../domain/text.ts"
import type { Env } from "../../host/host.ts"
import { Processes } from "../../host/processes.ts"
import type { Shells } from "../shell.ts"
import { SHELL, Shell, UNATTENDED } from "../shell.ts"
import type { Mount } from "./mounts.ts"
import { mountArguments, mountPoints } from "./mounts.ts"

export interface Confinement {
  readonly network: boolean
  readonly mounts: ReadonlyArray<Mount>
  readonly env: Env
  readonly exchange: ReturnType<Shells["exchange"]>
}

/** Bubblewrap's own init is the first process of a new namespace. */
const FIRST_PID = "2"

/** Inode numbers are used again, so a file's birth counts too. Not a folder's: where Node can't tell it, it gives the ctime. */
const identityOf = (path: string): string =>
  Either.match(
    Either.try(() => fs.lstatSync(path)),
    { onLeft: () => "", onRight: (stats) => `${stats.ino} ${stats.isFile() && stats.birthtimeMs}` },
  )

/**
 * Starts the sandbox, with one shell in it that starts all else. If that shell is killed, or a mount is lost, the next
 * command gets a new sandbox. The watchdog ends it if we die: `--die-with-parent` would give commands no grace period.
 */
export const openBubblewrap = Effect.fnUntraced(function* (
  confinement: Confinement,
): Effect.fn.Return<Shells, SystemError, Processes | Scope.Scope> {
  const { network, mounts, env, exchange } = confinement
  const processes = yield* Processes
  const isolation = ["--unshare-all", ...(network ? ["--share-net"] : []), "--cap-drop", "ALL"]
  const base = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--chdir", "/"]
  const args = [...isolation, ...base, ...mountArguments(mounts), "--", SHELL.command, ...SHELL.args]

  // When a program outside replaces a file, as editors and git do, the mount that hid or closed it falls off.
  const points = mountPoints(mounts)
  const identities = (): string => points.map(identityOf).join()
  let mountedOn = ""

  const start = Effect.gen(function* () {
    mountedOn = identities()
    const child = yield* processes.spawn({ command: "bwrap", args, cwd: "/", env: { ...env, ...UNATTENDED } }, "pipe")
    let complaint = ""
    child.process.stderr?.setEncoding("utf8").on("data", (text: string) => {
      complaint ||= text
    })
    const shell = new Shell(child)
    const pid = yield* Effect.orElseSucceed(
      shell.ask((say) => `${say} $$`, String),
      () => undefined,
    )
    if (pid === FIRST_PID) return shell
    yield* child.terminate(0)
    return yield* new SystemError({ message: oneLine(complaint, 600) || "bwrap gave no process namespace" })
  })

  let shell = yield* start
  let isClosed = false
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      isClosed = true
    }),
  )
  const revive = Effect.gen(function* () {
    if (isClosed) return yield* new SystemError({ message: "The sandbox is closed." })
    if (shell.isAlive && identities() === mountedOn) return shell
    yield* shell.child.terminate(0)
    shell = yield* start
    return shell
  })
  const oneAtATime = yield* Effect.makeSemaphore(1)
  return { take: oneAtATime.withPermits(1)(revive), giveBack: () => {}, isConfined: true, exchange: () => exchange }
})
