import * as Effect from "effect/Effect"
import type { ProcessTree } from "./survivors.ts"
import { signal, survivors } from "./survivors.ts"

const FIRST_LOOK_MS = 10
const MAX_POLL_MS = 50
/** A process in uninterruptible sleep outlasts KILL; it must not hold up the result. */
const KILL_PATIENCE_MS = 500

export interface Patience {
  readonly graceMs: number
  readonly isHurried: () => boolean
  /** Waits until the processes whose exits we hear of have gone, but no longer than this. */
  readonly leadersGone: (ms: number) => Effect.Effect<void>
}

/** TERM, then KILL after the grace period. When all go quietly, that takes one look at /proc and no polling. */
export const endTree = Effect.fnUntraced(function* (tree: ProcessTree, patience: Patience): Effect.fn.Return<void> {
  const { graceMs, isHurried, leadersGone } = patience
  const asked = new Set<number>()
  const ask = (id: number): void => {
    if (!asked.has(id)) signal(id, "SIGTERM")
    asked.add(id)
  }
  // Processes take real time to end, whatever the Clock says.
  const began = performance.now()
  for (const group of tree.groups) ask(-group)
  yield* leadersGone(FIRST_LOOK_MS)
  for (let left = yield* survivors(tree); left.length > 0; left = yield* survivors(tree)) {
    const waited = performance.now() - began
    for (const id of left) {
      ask(id)
      if (waited >= graceMs || isHurried()) signal(id, "SIGKILL")
    }
    if (waited >= graceMs + KILL_PATIENCE_MS) return
    yield* Effect.async<void>((resume) => void setTimeout(resume, Math.min(1 + waited / 4, MAX_POLL_MS), Effect.void))
  }
})
