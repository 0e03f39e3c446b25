import { type ChildProcess, type StdioOptions, spawn } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"
import { Cancellation } from "../domain/cancellation.ts"
import { SystemError } from "../domain/errors.ts"
import { messageOf } from "../domain/failure.ts"
import { randomHex } from "../domain/random.ts"
import type { Env } from "./host.ts"
import { Host } from "./host.ts"
import { signal, survivors, type Tree } from "./survivors.ts"
import { startWatchdog, type Watchdog } from "./watchdog.ts"

export interface Launch {
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Env
}

export interface Status {
  readonly code: number | null
  readonly signal: NodeJS.Signals | null
}

export interface Running {
  readonly pid: number
  /** The child itself has exited; what it started may live on. */
  readonly exited: Effect.Effect<Status>
  /** Ends the child and all that it started: TERM, then KILL after the grace period. */
  readonly terminate: (graceMs?: number) => Effect.Effect<void>
}

export interface Child extends Running {
  readonly process: ChildProcess
}

/** A place in the scope for one process, which must lead a group of its own and have `marker` in its environment. */
export interface Slot {
  readonly marker: { readonly name: string; readonly value: string }
  readonly started: (pid: number) => Running
  readonly exited: (status: Status) => void
}

export interface ProcessScope {
  /** For a process that something else starts on our behalf. */
  readonly reserve: () => Slot
  readonly spawn: (launch: Launch, stdio: StdioOptions) => Effect.Effect<Child, SystemError>
  /** Whether a child that has exited left processes behind in its group. */
  readonly hasStragglers: () => boolean
  readonly terminateAll: Effect.Effect<void>
  /** A private folder that goes when the scope does. */
  readonly tempFolder: () => string
}

/** Starts children that can't outlive the scope, or this process. */
export class Processes extends Context.Tag("Processes")<Processes, ProcessScope>() {}

const GRACE_MS = 1000
const MAX_POLL_MS = 25
/** A process in uninterruptible sleep outlasts KILL; it must not hold up the result. */
const KILL_PATIENCE_MS = 500

const endTree = Effect.fnUntraced(function* (
  tree: Tree,
  graceMs: number,
  isHurried: () => boolean,
): Effect.fn.Return<void> {
  let left = survivors(tree)
  for (const id of left) signal(id, "SIGTERM")
  const began = yield* Clock.currentTimeMillis
  for (let waited = 0; left.length > 0 && waited < graceMs + KILL_PATIENCE_MS; ) {
    if (waited >= graceMs || isHurried()) for (const id of left) signal(id, "SIGKILL")
    yield* Effect.sleep(Math.min(1 + waited / 2, MAX_POLL_MS))
    left = survivors(tree)
    waited = (yield* Clock.currentTimeMillis) - began
  }
})

export const makeProcesses: Effect.Effect<ProcessScope, never, Scope.Scope | Cancellation | Host> = Effect.gen(
  function* () {
    const cancellation = yield* Cancellation
    const { tempFolder, env: hostEnv } = yield* Host
    // The name is unique, not just the value, so that a nested run adds its marker and keeps ours.
    const variable = `HERMES_RUN_${randomHex(8)}`
    const groups = new Set<number>()
    const leaderless = new Set<number>()
    let spawned = 0
    let watchdog: Watchdog | undefined
    let temp: string | undefined

    const guard = (): Watchdog => {
      watchdog ??= startWatchdog(`${variable}=`, hostEnv)
      return watchdog
    }

    /** Once a group is empty, its number may go to a stranger. */
    const forgetEmptyGroups = (): void => {
      for (const group of leaderless) {
        if (signal(-group, 0)) continue
        leaderless.delete(group)
        groups.delete(group)
        guard().forget(group)
      }
    }

    const end = (tree: () => Tree, graceMs: number): Effect.Effect<void> =>
      Effect.suspend(() => {
        forgetEmptyGroups()
        return spawned === 0 ? Effect.void : endTree(tree(), graceMs, cancellation.isRepeated)
      }).pipe(Effect.uninterruptible)

    const everything = (): Tree => ({ groups: [...groups], marker: `${variable}=` })

    const reserve = (): Slot => {
      const dog = guard()
      const value = `${++spawned}.`
      const status = Deferred.unsafeMake<Status>(FiberId.none)
      let group = 0
      const own = (): Tree => ({ groups: groups.has(group) ? [group] : [], marker: `${variable}=${value}` })
      // After a signal everything ends together, so that the grace periods don't add up.
      const tree = (): Tree => (cancellation.reason() ? everything() : own())
      return {
        marker: { name: variable, value },
        started: (pid) => {
          group = pid
          groups.add(pid)
          dog.watch(pid)
          return { pid, exited: Deferred.await(status), terminate: (graceMs = GRACE_MS) => end(tree, graceMs) }
        },
        exited: (how) => {
          leaderless.add(group)
          forgetEmptyGroups()
          Deferred.unsafeDone(status, Exit.succeed(how))
        },
      }
    }

    const start = (launch: Launch, stdio: StdioOptions): Effect.Effect<Child, SystemError> =>
      Effect.async((resume) => {
        const fail = (error: unknown): void =>
          resume(Effect.fail(new SystemError({ message: `Could not start ${launch.command}: ${messageOf(error)}` })))
        try {
          const { marker, started, exited } = reserve()
          const env = { ...launch.env, [marker.name]: marker.value }
          const child = spawn(launch.command, launch.args, { cwd: launch.cwd, env, stdio, detached: true })
          child.on("error", fail).once("exit", (code, signal) => exited({ code, signal }))
          child.stdin?.on("error", () => {})
          if (child.pid !== undefined) resume(Effect.succeed({ ...started(child.pid), process: child }))
        } catch (error) {
          fail(error)
        }
      })

    const terminateAll = end(everything, GRACE_MS)
    const release = Effect.try(() => {
      watchdog?.dismiss()
      if (temp) fs.rmSync(temp, { recursive: true, force: true })
    })
    yield* Effect.addFinalizer(() => Effect.zipRight(terminateAll, Effect.ignore(release)))

    return {
      reserve,
      spawn: start,
      hasStragglers: () => {
        forgetEmptyGroups()
        return leaderless.size > 0
      },
      terminateAll,
      tempFolder: () => {
        if (temp && fs.existsSync(temp)) return temp
        temp = fs.mkdtempSync(join(tempFolder, "hermes-"))
        guard().removeOnDeath(temp)
        return temp
      },
    }
  },
)
