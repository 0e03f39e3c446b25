import * as Effect from "effect/Effect"
import { systemError, trying } from "../domain/errors.ts"
import type { Home } from "../host/home.ts"
import type { Env } from "../host/host.ts"
import { Processes } from "../host/processes.ts"
import type { ToolMiddleware } from "../tools/tool.ts"
import { holdsWork, takeStock } from "../workspace/worktrees/inspect.ts"
import { readWorktree, saveWorktree } from "../workspace/worktrees/record.ts"

/**
 * Around a check. If the tree held no work before it, and nothing else ran meanwhile, then the ignored files that are
 * there after it are the check's litter, and no reason to keep the tree.
 */
export const litterRecorder = (home: Home, id: string, env: Env, checks: ReadonlyArray<string>): ToolMiddleware => {
  let [begun, running] = [0, 0]
  const cleanTree = Effect.gen(function* () {
    const tree = yield* trying(systemError, () => readWorktree(home, id))
    if (!tree || running > 1 || (yield* (yield* Processes).hasBackground)) return undefined
    return (yield* holdsWork(tree, env)) ? undefined : tree
  })
  const record: ToolMiddleware = Effect.fnUntraced(function* ({ action }, next) {
    const number = ++begun
    const isCheck = action._tag === "Command" && checks.includes(action.command)
    const tree = isCheck ? yield* Effect.orElseSucceed(cleanTree, () => undefined) : undefined
    const outcome = yield* Effect.either(next)
    if (tree && begun === number)
      yield* takeStock(tree, tree.included, /^!/, env).pipe(
        Effect.flatMap((stock) => saveWorktree(home, { ...tree, ...stock })),
        Effect.ignore,
      )
    return yield* outcome
  })
  return (step, next) =>
    Effect.acquireUseRelease(
      Effect.sync(() => running++),
      () => record(step, next),
      () => Effect.sync(() => running--),
    )
}
