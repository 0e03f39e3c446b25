import * as fs from "node:fs"
import { join } from "node:path"
import * as Schema from "effect/Schema"
import { parseJson } from "../../domain/json.ts"
import { ifPresent, listFolder, makePrivateFolder } from "../../host/files.ts"

/** `null` is "no such file". */
const FileState = Schema.NullOr(Schema.Struct({ mode: Schema.String, hash: Schema.String }))
export type FileState = typeof FileState.Type

const Transition = Schema.Struct({ path: Schema.String, before: FileState, after: FileState })
export type Transition = typeof Transition.Type

const Snapshot = Schema.Struct({ tree: Schema.String, uncaptured: Schema.Array(Schema.String) })
export type Snapshot = typeof Snapshot.Type

/** What it takes to undo a call. */
const Hold = Schema.Struct({
  /** For a command: the whole root, and the paths that it leaves out. */
  snapshot: Schema.optional(Snapshot),
  /** For a file tool: its one file. */
  file: Schema.optional(Schema.Struct({ path: Schema.String, before: FileState })),
})
export type Hold = typeof Hold.Type

/** Written before a step runs, so that a killed run can be undone too. */
const Begin = Schema.Struct({
  type: Schema.Literal("begin"),
  version: Schema.Literal(1, 2),
  at: Schema.Number,
  /** When its turn began. A restore has none, and nor has what happened between turns. */
  turn: Schema.optional(Schema.Number),
  owner: Schema.String,
  root: Schema.String,
  label: Schema.String,
  ...Hold.fields,
})
type Begin = typeof Begin.Type

/** Calls that overlap are one step, since nothing tells which of them changed a file. */
const Join = Schema.Struct({ type: Schema.Literal("join"), ...Hold.fields })

const Paths = Schema.optional(Schema.Array(Schema.String))
const StepEnd = Schema.Struct({
  changes: Schema.Array(Transition),
  /** Changed files that someone else may have changed. */
  doubtful: Paths,
  /** Changed files that came from a place that isn't captured. */
  movedIn: Paths,
  /** Uncaptured paths that have gone. */
  lost: Paths,
})
export type StepEnd = typeof StepEnd.Type

const End = Schema.Struct({ type: Schema.Literal("end"), until: Schema.optional(Schema.Number), ...StepEnd.fields })
const Line = Schema.Union(Begin, Join, End)

/** `changes` is missing if the run was killed during the step. */
export interface JournalStep extends Omit<Begin, "type" | keyof Hold>, Partial<Omit<typeof End.Type, "type">> {
  readonly holds: ReadonlyArray<Hold>
}

export interface Journal {
  /** A session's id, or a restore's. */
  readonly id: string
  readonly steps: ReadonlyArray<JournalStep>
}

const isLine = Schema.is(Line)

export const journalPath = (store: string, id: string): string => join(store, "journals", `${id}.jsonl`)

export const appendToJournal = (store: string, id: string, line: typeof Line.Type): void => {
  makePrivateFolder(join(store, "journals"))
  // The newline comes first, so that a line torn by a crash can't swallow this one.
  fs.appendFileSync(journalPath(store, id), `\n${JSON.stringify(line)}`)
}

export const journalIds = (store: string): Array<string> =>
  listFolder(join(store, "journals")).map((name) => name.replace(/\.jsonl$/, ""))

export const readJournal = (store: string, id: string): Journal => {
  const steps: Array<JournalStep> = []
  for (const line of (ifPresent(() => fs.readFileSync(journalPath(store, id), "utf8")) ?? "")
    .split("\n")
    .map(parseJson)) {
    if (!isLine(line)) continue
    const open = line.type === "begin" ? undefined : steps.pop()
    if (line.type === "begin") steps.push({ ...line, holds: [line] })
    else if (open) steps.push(line.type === "join" ? { ...open, holds: [...open.holds, line] } : { ...open, ...line })
  }
  return { id, steps }
}

/** Oldest first. */
export const readJournals = (store: string): Array<Journal> =>
  journalIds(store)
    .map((id) => readJournal(store, id))
    .sort((a, b) => (a.steps.at(-1)?.at ?? 0) - (b.steps.at(-1)?.at ?? 0))

export const isSameState = (a: FileState, b: FileState): boolean => a?.hash === b?.hash && a?.mode === b?.mode

export const hashesIn = (changes: ReadonlyArray<Transition>): Array<string> =>
  changes.flatMap(({ before, after }) => [before?.hash ?? [], after?.hash ?? []].flat())

export interface NetChange extends Transition {
  /** Someone else changed the file between two of the steps. */
  readonly isShared: boolean
}

/** What a series of changes comes to, a file at a time. */
export const netChanges = (changes: ReadonlyArray<Transition>): Array<NetChange> => {
  const byPath = new Map<string, NetChange>()
  for (const change of changes) {
    const earlier = byPath.get(change.path)
    const isShared = earlier !== undefined && (earlier.isShared || !isSameState(earlier.after, change.before))
    byPath.set(change.path, { ...change, before: earlier ? earlier.before : change.before, isShared })
  }
  return [...byPath.values()]
    .filter(({ before, after }) => !isSameState(before, after))
    .sort((a, b) => (a.path < b.path ? -1 : 1))
}
