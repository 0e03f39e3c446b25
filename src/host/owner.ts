import * as fs from "node:fs"
import { hostname } from "node:os"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"
import { once } from "../domain/once.ts"
import { randomHex } from "../domain/random.ts"
import { ifPresent, makePrivateFolder } from "./files.ts"
import type { Home } from "./home.ts"
import { storePath } from "./home.ts"
import { birthOf } from "./survivors.ts"

// Stored claims (on a session, a worktree, a card) name their owner, and end with it. An owner is a lease: a file that
// is there while its scope is open. Where the owner's process can be seen, a crash shows at once. From another
// container or machine it shows when the file is no longer touched.

const TOUCH_MS = 3000
const SILENCE_MS = 30_000

/** Two processes that agree on this mean the same by a process id. */
const processSpace = once((): string => {
  const boot = ifPresent(() => fs.readFileSync("/proc/sys/kernel/random/boot_id", "latin1"))
  const namespace = ifPresent(() => fs.readlinkSync("/proc/self/ns/pid"))
  return (boot && namespace ? boot + namespace : hostname()).replace(/[^a-z\d]/gi, "")
})

const thisProcess = once((): string => [process.pid, birthOf(process.pid), processSpace()].join("-"))

const leasePath = (home: Home, owner: string): string => storePath(home, "owners", owner)

/** A new owner, alive until the scope closes or the process dies. */
export const makeOwner = (home: Home): Effect.Effect<string, SystemError, Scope.Scope> =>
  Effect.acquireRelease(
    trying(systemError, () => {
      const owner = `${thisProcess()}-${randomHex(8)}`
      const path = leasePath(home, owner)
      makePrivateFolder(dirname(path))
      fs.writeFileSync(path, "")
      const touch = (): void => fs.utimes(path, new Date(), new Date(), () => {})
      return { owner, path, timer: setInterval(touch, TOUCH_MS).unref() }
    }),
    ({ path, timer }) => {
      clearInterval(timer)
      return Effect.ignore(Effect.try(() => fs.unlinkSync(path)))
    },
  ).pipe(Effect.map(({ owner }) => owner))

const isRunning = (pid: string, birth: string): boolean => Number(pid) > 0 && String(birthOf(Number(pid))) === birth

export const isAlive = (home: Home, owner: string): boolean => {
  // Format 1 named a process and its host, and had no lease.
  const [, oldPid, oldBirth = "", host] = owner.match(/^(\d+):(\w+):(.*)$/) ?? []
  if (oldPid) return host === hostname() && isRunning(oldPid, oldBirth)
  const [, pid = "", birth = "", space] = owner.match(/^(\d+)-(\w*)-(\w*)-\w+$/) ?? []
  const lease = pid ? fs.statSync(leasePath(home, owner), { throwIfNoEntry: false }) : undefined
  if (!lease) return false
  return space === processSpace() ? isRunning(pid, birth) : Date.now() - lease.mtimeMs < SILENCE_MS
}
