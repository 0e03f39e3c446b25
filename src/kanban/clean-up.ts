import * as fs from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { childEnvironment } from "../config/secrets.ts"
import type { Settings } from "../config/settings.ts"
import { systemError, trying } from "../domain/errors.ts"
import { isWithin, listFolder } from "../host/files.ts"
import { removeTree } from "../host/remove-tree.ts"
import { type GitEffect, withoutGitLocation } from "../workspace/git.ts"
import { makeWorktreeRoot } from "../workspace/worktrees/root.ts"
import type { Run } from "./board.ts"
import type { Card } from "./card.ts"
import { isAllPushed } from "./git/clone.ts"
import { scratchFolder } from "./paths.ts"
import { placeOf } from "./place.ts"

export interface Remains {
  /** Clones that hold the only copy of some work. */
  readonly unpushed: ReadonlyArray<string>
  /** What is not this command's to delete, each as a sentence. */
  readonly elsewhere: ReadonlyArray<string>
}

/** Deletes a card's scratch folder or clones on this host, and says what is left. */
export const removeWorkspaces = (
  settings: Settings,
  card: Card,
  runs: ReadonlyArray<Run>,
  isForced: boolean,
): GitEffect<Remains> =>
  Effect.gen(function* () {
    const { kind } = placeOf(card.workspace)
    if (kind === "dir") return { unpushed: [], elsewhere: [] }
    if (kind === "worktree") {
      const kept = card.workspace_path === null ? [] : [`The worktree of ${card.id} stays, in ${card.workspace_path}.`]
      return { unpushed: [], elsewhere: kept }
    }
    // Clones were in the scratch folder once, and a card's own settings may have put them under another root.
    const used = runs.flatMap(({ executor, report }) =>
      executor === "local" && report?.workspace_path?.endsWith(`/${card.id}/clone`)
        ? dirname(report.workspace_path)
        : [],
    )
    const cloneFolders = kind === "git" ? [join(yield* makeWorktreeRoot(settings), card.id), ...used] : []
    const folders = new Set(
      [scratchFolder(settings.home, card.id), ...cloneFolders].filter((path) => fs.existsSync(path)),
    )
    const env = withoutGitLocation(childEnvironment(settings))
    const unpushed: Array<string> = []
    for (const folder of folders) {
      const names = kind === "git" && !isForced ? yield* trying(systemError, () => listFolder(folder)) : []
      const clones = names.flatMap((name) => (name.startsWith("clone") ? join(folder, name) : []))
      const kept = yield* Effect.filter(clones, (clone) => isAllPushed(clone, env), { negate: true })
      const doomed = kept.length === 0 ? [folder] : clones.filter((clone) => !kept.includes(clone))
      yield* Effect.forEach(doomed, removeTree)
      unpushed.push(...kept)
    }
    const elsewhere = runs.flatMap(({ executor, report: { host = "another host", workspace_path: path } = {} }) =>
      executor === "local" || [...folders].some((folder) => path && isWithin(folder, path))
        ? []
        : `The workspace of ${card.id} on ${host} stays${path ? `, in ${path}` : ""}: delete it there.`,
    )
    return { unpushed, elsewhere: [...new Set(elsewhere)] }
  })
