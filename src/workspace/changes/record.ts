import { join } from "node:path"
import { chunksOf, groupBy, type NonEmptyArray } from "effect/Array"
import * as Effect from "effect/Effect"
import type { GitEffect } from "../git.ts"
import { splitNul } from "../git.ts"
import { statusOf } from "./shadow.ts"
import {
  type Difference,
  differences,
  type Earlier,
  type SnapshotRules,
  type TreeState,
  takeSnapshot,
} from "./snapshot.ts"
import { isOwnFolder, type Look } from "./survey.ts"

/** The files of a repository and of those inside it at one moment, by prefix. */
export type State = ReadonlyMap<string, TreeState>

export interface Change extends Difference {
  /** From the outermost root. */
  readonly path: string
  readonly look: Look
  /** The trees that it lies between. */
  readonly trees: readonly [before: string, after: string]
}

/** The state before a turn's first write. */
export interface TurnRecord {
  readonly looks: ReadonlyArray<Look>
  readonly began: State
  /** Costs one `git status` for each repository. Not to be run side by side. */
  readonly now: GitEffect<State>
  readonly between: (before: State, after: State) => GitEffect<Array<Change>>
}

const SIDE_BY_SIDE = { concurrency: 4 }
const PATHS_AT_ONCE = 200

/** `rules` take paths from the outermost root. */
export const takeRecord = Effect.fnUntraced(function* (looks: ReadonlyArray<Look>, rules: SnapshotRules) {
  const earlier = new Map<string, Earlier>(
    looks.map(({ prefix, shadow, dirty }) => [
      prefix,
      { marks: new Map(), tree: dirty.length ? undefined : shadow.origin?.head },
    ]),
  )

  const take = Effect.fnUntraced(function* ({ prefix, shadow }: Look, entries: Look["dirty"]) {
    const last = earlier.get(prefix) ?? { marks: new Map() }
    // If this is cut short, the index is left ahead of the last tree.
    earlier.set(prefix, { marks: last.marks })
    const snapshot = yield* takeSnapshot(shadow, entries, last, {
      isLeftOut: (name) => rules.isLeftOut(prefix + name),
      isGuarded: (name) => rules.isGuarded(prefix + name),
    })
    earlier.set(prefix, snapshot)
    return snapshot
  })

  const stateBy = (snapshotOf: (look: Look) => GitEffect<TreeState>): GitEffect<State> =>
    Effect.forEach(
      looks,
      (look) => Effect.map(snapshotOf(look), (snapshot) => [look.prefix, snapshot] as const),
      SIDE_BY_SIDE,
    ).pipe(Effect.map((all) => new Map(all)))

  const advance = (look: Look): GitEffect<TreeState> =>
    isOwnFolder(look.shadow.root)
      ? // A background command may delete a file between the status and the reading.
        Effect.retry(
          Effect.flatMap(statusOf(look.shadow), (entries) => take(look, entries)),
          { times: 2 },
        )
      : Effect.map(offTree(look)(["mktree"], ""), (tree) => ({ tree, marks: new Map() }))

  const between: TurnRecord["between"] = (before, after) =>
    Effect.forEach(
      looks,
      (look) => {
        const [was, is] = [before.get(look.prefix), after.get(look.prefix)]
        if (!was || !is) return Effect.succeed([])
        return Effect.map(differences({ ...look.shadow, git: offTree(look) }, was, is), (all) =>
          all.map((each): Change => ({ ...each, path: look.prefix + each.name, look, trees: [was.tree, is.tree] })),
        )
      },
      SIDE_BY_SIDE,
    ).pipe(Effect.map((all) => all.flat().sort((a, b) => (a.path < b.path ? -1 : 1))))

  const began = yield* stateBy((look) => Effect.orElse(take(look, look.dirty), () => advance(look)))
  return { looks, began, now: stateBy(advance), between } satisfies TurnRecord
})

/** Git for a shadow's objects alone: a submodule's folder may be gone. */
const offTree = ({ shadow }: Look): Look["shadow"]["git"] =>
  shadow.gitWith({ GIT_WORK_TREE: join(shadow.folder, "refs") })

/** Changes that were found together, for each repository. */
const byRepository = (changes: ReadonlyArray<Change>): Array<NonEmptyArray<Change>> =>
  Object.values(groupBy(changes, ({ look }) => `/${look.prefix}`))

/** The changes as a patch for the outermost root. It stops after the first files that take it past `enough`. */
export const patchOf = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>, enough: number) {
  let patch = ""
  const batches = byRepository(changes.filter(({ hasPatch }) => hasPatch)).flatMap((all) =>
    chunksOf(all, PATHS_AT_ONCE),
  )
  for (const batch of batches) {
    if (patch.length > enough) break
    const [{ look, trees }] = batch
    const flags = ["-r", "-p", "--no-renames", `--src-prefix=a/${look.prefix}`, `--dst-prefix=b/${look.prefix}`]
    patch += `${yield* offTree(look)(["diff-tree", ...flags, ...trees, "--", ...batch.map(({ name }) => name)])}\n`
  }
  const unshown = changes.flatMap(({ path, hasPatch }) =>
    hasPatch ? [] : `Changed, not shown: ${JSON.stringify(path)}\n`,
  )
  return patch + unshown.join("")
})

export const originalText = ({ look, trees: [before], name }: Change): GitEffect<string> =>
  offTree(look)(["cat-file", "blob", `${before}:${name}`])

/** Writes the earlier versions into `folder`, as a checkout would. */
export const extractOriginals = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>, folder: string) {
  for (const group of byRepository(changes.filter(({ isNew }) => !isNew))) {
    const [{ look, trees }] = group
    const git = look.shadow.gitWith({
      GIT_INDEX_FILE: join(look.shadow.folder, "original-index"),
      GIT_WORK_TREE: folder,
    })
    yield* git(["read-tree", trees[0]])
    yield* git(
      ["checkout-index", "-fz", `--prefix=${look.prefix}`, "--stdin"],
      group.map(({ name }) => `${name}\0`).join(""),
    )
  }
})

/** Every file whose content the record has. */
export const pathsIn = ({ looks }: TurnRecord): GitEffect<Array<string>> =>
  Effect.forEach(looks, ({ prefix, shadow }) =>
    Effect.map(shadow.git(["ls-files", "-z"]), (names) => splitNul(names).map((name) => prefix + name)),
  ).pipe(Effect.map((all) => all.flat()))
