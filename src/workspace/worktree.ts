import * as Effect from "effect/Effect"
import { makePrivateFolder, realPath } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { storePath } from "../host/home.ts"
import type { Env } from "../host/host.ts"
import type { GitEffect } from "./git.ts"
import type { Worktree } from "./worktrees/record.ts"

export { listWorktrees, type Worktree } from "./worktrees/record.ts"

export const openWorktree = (home: Home, id: string, owner: string, folder: string, env: Env): GitEffect<Worktree> =>
  Effect.flatMap(
    Effect.promise(() => import("./worktrees/open.ts")),
    (trees) =>
      trees.openWorktree({
        home,
        root: realPath(makePrivateFolder(storePath(home, "worktrees"))),
        id,
        owner,
        folder,
        env,
      }),
  )
