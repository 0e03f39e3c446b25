import { type ChildProcess, type StdioOptions, spawn } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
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
import { endTree } from "./end-tree.ts"
import type { Env } from "./host.ts"
import { Host } from "./host.ts"
import type { Moment } from "./proc.ts"
import { thisMoment } from "./proc.ts"
import { removeTree } from "./remove-tree.ts"
import { type ProcessTree, signal, survivors } from "./survivors.ts"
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

/** A command is the model's or a check's. A helper is ours: git, a shell, an MCP server. */
export type Role = "command" | "helper"

/** A place in the scope for one process, which must lead a group of its own and have `marker` in its environment. */
export interface Slot {
  readonly marker: { readonly name: string; readonly value: string }
  /** With `sandbox`, the id is the one that the process has in the sandbox which that child of ours made. */
  readonly started: (pid: number, sandbox?: number) => Running
  /** `leftNothing` is for a process in a sandbox, where we can't ask whether its group is empty. */
  readonly exited: (status: Status, leftNothing?: boolean) => void
}

export interface ProcessScope {
  /** For a process that something else starts on our behalf. */
  readonly reserve: (role: Role) => Slot
  readonly spawn: (launch: Launch, stdio: StdioOptions) => Effect.Effect<Child, SystemError>
  /** Whether a command, or anything that one started, is still running. */
  readonly hasBackground: Effect.Effect<boolean>
  readonly terminateAll: Effect.Effect<void>
  /** A private folder that goes when the scope does. */
  readonly tempFolder: () => string
}

/** Starts children that can't outlive the scope, or this process. */
export class Processes extends Context.Tag("Processes")<Processes, ProcessScope>() {}

const GRACE_MS = 1000

/** A process group that may still have members. */
interface Group {
  readonly id: number
  readonly sandbox: number | undefined
  readonly label: string
  hasLeader: boolean
}

export const makeProcesses: Effect.Effect<ProcessScope, never, Scope.Scope | Cancellation | Host> = Effect.gen(
  function* () {
    const cancellation = yield* Cancellation
    const { tempFolder, env: hostEnv } = yield* Host
    // The name is unique, not just the value, so that a nested run adds its marker and keeps ours.
    const variable = `HERMES_RUN_${randomHex(8)}`
    const groups = new Set<Group>()
    const exitListeners = new Set<() => void>()
    let reserved = 0
    /** Set while anything that we started may be alive. */
    let since: Moment | undefined
    let watchdog: Watchdog | undefined
    let temp: string | undefined

    const guard = (): Watchdog => {
      watchdog ??= startWatchdog(`${variable}=`, hostEnv)
      return watchdog
    }

    /** Once a group is empty, its number may go to a stranger. A sandbox's groups go with it. */
    const forgetEmptyGroups = (): void => {
      for (const group of groups) {
        if (group.hasLeader || signal(-(group.sandbox ?? group.id), 0)) continue
        groups.delete(group)
        if (group.sandbox === undefined) guard().forget(group.id)
      }
    }

    /** A label is a process's role and number, so the start of one picks all of a role, and the empty text everything. */
    const groupsOf = (label: string): Array<Group> => [...groups].filter((group) => group.label.startsWith(label))

    const treeOf = (label: string): ProcessTree | undefined => {
      forgetEmptyGroups()
      const own = groupsOf(label)
      return (
        since && {
          groups: own.flatMap(({ id, sandbox }) => (sandbox === undefined ? id : [])),
          innerGroups: own.flatMap(({ id, sandbox }) => (sandbox === undefined ? [] : { sandbox, group: id })),
          marker: `${variable}=${label}`,
          since,
        }
      )
    }

    const leadersGone = (label: string, ms: number): Effect.Effect<void> =>
      Effect.async((resume) => {
        const stop = (): void => {
          clearTimeout(timer)
          exitListeners.delete(look)
          resume(Effect.void)
        }
        const look = (): void =>
          groupsOf(label).some((group) => group.hasLeader && group.sandbox === undefined) ? undefined : stop()
        const timer = setTimeout(stop, ms)
        exitListeners.add(look)
        look()
      })

    const end = Effect.fnUntraced(function* (label: string, graceMs: number) {
      const [tree, reservedBefore] = [treeOf(label), reserved]
      if (!tree) return
      yield* endTree(tree, { graceMs, isHurried: cancellation.isRepeated, leadersGone: (ms) => leadersGone(label, ms) })
      if (label === "" && reserved === reservedBefore) since = undefined
    }, Effect.uninterruptible)

    const reserve = (role: Role): Slot => {
      const dog = guard()
      since ??= thisMoment()
      const before = since
      const label = `${role}.${++reserved}.`
      const status = Deferred.unsafeMake<Status>(FiberId.none)
      // After a signal everything ends together, so that the grace periods don't add up.
      const terminate = (graceMs = GRACE_MS): Effect.Effect<void> =>
        Effect.suspend(() => end(cancellation.reason() ? "" : label, graceMs))
      let group: Group | undefined
      return {
        marker: { name: variable, value: label },
        started: (pid, sandbox) => {
          group = { id: pid, sandbox, label, hasLeader: true }
          groups.add(group)
          since ??= before
          if (sandbox === undefined) dog.watch(pid)
          return { pid, exited: Deferred.await(status), terminate }
        },
        exited: (how, leftNothing) => {
          if (group) group.hasLeader = false
          if (group && leftNothing) groups.delete(group)
          forgetEmptyGroups()
          for (const listener of exitListeners) listener()
          Deferred.unsafeDone(status, Exit.succeed(how))
        },
      }
    }

    const start = (launch: Launch, stdio: StdioOptions): Effect.Effect<Child, SystemError> =>
      Effect.async((resume) => {
        const fail = (error: unknown): void =>
          resume(Effect.fail(new SystemError({ message: `Could not start ${launch.command}: ${messageOf(error)}` })))
        try {
          const { marker, started, exited } = reserve("helper")
          const env = { ...launch.env, [marker.name]: marker.value }
          const child = spawn(launch.command, launch.args, { cwd: launch.cwd, env, stdio, detached: true })
          child.on("error", fail).once("exit", (code, signal) => exited({ code, signal }))
          child.stdin?.on("error", () => {})
          if (child.pid !== undefined) resume(Effect.succeed({ ...started(child.pid), process: child }))
        } catch (error) {
          fail(error)
        }
      })

    const terminateAll = end("", GRACE_MS)
    const release = Effect.suspend(() => (temp ? Effect.ignore(removeTree(temp)) : Effect.void)).pipe(
      Effect.zipRight(Effect.sync(() => watchdog?.dismiss())),
    )
    yield* Effect.addFinalizer(() => Effect.zipRight(terminateAll, release))

    return {
      reserve,
      spawn: start,
      hasBackground: Effect.suspend(() => {
        const tree = treeOf("command")
        return tree ? Effect.map(survivors(tree), (left) => left.length > 0) : Effect.succeed(false)
      }),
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
