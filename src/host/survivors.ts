import * as Effect from "effect/Effect"
import { inSlices } from "./in-slices.ts"
import type { Moment } from "./proc.ts"
import { environmentOf, hasProc, innerGroupOf, ownChildren, processesSince, statOf } from "./proc.ts"

/** A process group in a sandbox, by the id that it has there. */
export interface InnerGroup {
  /** The process that made the sandbox, and leads the session of all that runs in it. */
  readonly sandbox: number
  readonly group: number
}

/** Processes are known by their group and, if they leave it, by a marker in their environment. */
export interface ProcessTree {
  readonly groups: ReadonlyArray<number>
  readonly innerGroups: ReadonlyArray<InnerGroup>
  readonly marker: string
  /** None of them is older. */
  readonly since: Moment
}

/** Whether anything received the signal. A negative id names a group. */
export const signal = (id: number, name: NodeJS.Signals | 0): boolean => {
  try {
    return process.kill(id, name)
  } catch {
    return false
  }
}

/** The id to signal so as to reach a process, if it belongs to the tree. */
const reach = ({ groups, innerGroups, marker }: ProcessTree, pid: number, ourBirth: number): number | undefined => {
  const stat = statOf(pid)
  if (!stat || stat.startTime < ourBirth) return undefined
  const inSandbox = innerGroups.filter(({ sandbox }) => sandbox === stat.session).map(({ group }) => group)
  if (groups.includes(stat.group) || (inSandbox.length > 0 && inSandbox.includes(innerGroupOf(pid)))) return -stat.group
  return groups.includes(stat.session) || environmentOf(pid).includes(marker) ? pid : undefined
}

/** The ids to signal so as to reach all that still lives of a tree. */
export const survivors = Effect.fnUntraced(function* (tree: ProcessTree): Effect.fn.Return<Array<number>> {
  if (!hasProc()) return tree.groups.map((group) => -group).filter((id) => signal(id, 0))
  const ourBirth = statOf(process.pid)?.startTime ?? 0
  // Each child of ours leads a group, so those of other trees and other sessions need no reading.
  const children = ownChildren()
  const candidates = processesSince(tree.since).filter((pid) => !children.has(pid) || tree.groups.includes(pid))
  const ids = new Set<number>()
  yield* inSlices(function* () {
    for (const pid of candidates) {
      const id = reach(tree, pid, ourBirth)
      if (id !== undefined) ids.add(id)
      yield
    }
  })
  return [...ids]
})

/** When a live process began, which tells it from a later one with the same id. `undefined` if it has ended. */
export const birthOf = (pid: number): number | undefined => {
  if (hasProc()) return statOf(pid)?.startTime
  return signal(pid, 0) ? 0 : undefined
}
