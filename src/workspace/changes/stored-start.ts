import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { systemError, trying } from "../../domain/errors.ts"
import { parseJson } from "../../domain/json.ts"
import { copyVerbatim } from "../../host/copy-verbatim.ts"
import { makePrivateFolder, readTextFile, writeAtomically } from "../../host/files.ts"
import type { GitEffect } from "../git.ts"
import { type Shadow, updateIndex } from "./shadow.ts"
import { GONE } from "./signature.ts"
import type { Mark, TreeState } from "./snapshot.ts"

// The start of a session or a card outlives its process as a commit and the marks of what differed from it. Of the
// user's uncommitted files only the guarded are copied, so that a session stays small and holds no `.env`.

const storedStart = () =>
  Schema.Struct({
    version: Schema.Literal(1),
    root: Schema.String,
    /** The commit that a card's dispatcher named as its start. */
    base: Schema.optional(Schema.String),
    repositories: Schema.Array(
      Schema.Struct({
        prefix: Schema.String,
        head: Schema.optional(Schema.String),
        marks: Schema.Array(
          Schema.Tuple(
            Schema.String,
            Schema.Struct({ signature: Schema.String, isKept: Schema.Boolean, isTracked: Schema.Boolean }),
          ),
        ),
      }),
    ),
    /** How each check ended on this state. */
    checks: Schema.Array(Schema.Struct({ command: Schema.String, status: Schema.Int, excerpt: Schema.String })),
    /** The signatures of files that a check alone wrote. */
    byproducts: Schema.Array(Schema.Tuple(Schema.String, Schema.String)),
  })

export type StoredStart = ReturnType<typeof storedStart>["Type"]
export type StoredRepository = StoredStart["repositories"][number]
export type CheckBefore = StoredStart["checks"][number]

export const readStart = (folder: string): StoredStart | undefined => {
  const text = readTextFile(join(folder, "start.json"))
  if (text === undefined) return undefined
  const stored = parseJson(text)
  if (Schema.is(storedStart())(stored)) return stored
  throw new Error(`${join(folder, "start.json")} is damaged, or from a later version`)
}

export const writeStart = (folder: string, start: StoredStart): void =>
  writeAtomically(join(makePrivateFolder(folder), "start.json"), JSON.stringify(start), 0o600)

export const storeRepository = (
  folder: string,
  prefix: string,
  { root, origin }: Shadow,
  snapshot: TreeState,
  isGuarded: (path: string) => boolean,
): StoredRepository => {
  const marks = Array.from(snapshot.marks, ([name, mark]): [string, Mark] => {
    const isCopied = mark.isKept && mark.signature !== GONE && isGuarded(prefix + name)
    const copy = join(folder, "files", prefix, name)
    if (isCopied) {
      fs.rmSync(copy, { recursive: true, force: true })
      copyVerbatim(join(root, name), copy)
    }
    return [name, { ...mark, isKept: isCopied || mark.signature === GONE }]
  })
  return { prefix, head: origin?.head, marks }
}

/** The snapshot again, in this process's shadow. */
export const rebuild = (
  folder: string,
  { prefix, head, marks }: StoredRepository,
  shadow: Shadow,
): GitEffect<TreeState> =>
  Effect.gen(function* () {
    const files = yield* trying(systemError, () => makePrivateFolder(join(folder, "files", prefix)))
    const git = shadow.gitWith({ GIT_INDEX_FILE: join(shadow.folder, "start-index"), GIT_WORK_TREE: files })
    const namesOf = (isGone: boolean): Array<string> =>
      marks.flatMap(([name, { isKept, signature }]) => (isKept && (signature === GONE) === isGone ? name : []))
    yield* git(["read-tree", head ?? "--empty"])
    yield* updateIndex(git, ["--force-remove"], namesOf(true))
    yield* updateIndex(git, ["--add", "--replace"], namesOf(false))
    return { tree: yield* git(["write-tree", "--missing-ok"]), marks: new Map(marks) }
  })
