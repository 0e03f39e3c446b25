import * as fs from "node:fs"
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { Refused, refusal, trying } from "../../domain/errors.ts"
import { toJsonLine } from "../../domain/json.ts"
import { oneLine, plural } from "../../domain/text.ts"
import type { Home } from "../../host/home.ts"
import { findHome } from "../../host/home.ts"
import { exportOf, rowOf, statusOf, transcriptOf } from "../../session/record/export.ts"
import { sessionFolder } from "../../session/record/layout.ts"
import type { SessionSummary } from "../../session/record/read.ts"
import { findSession, listSessions } from "../../session/record/read.ts"
import { printJson, printLines, writeOut } from "../../sinks/stdio.ts"
import { formatCost, formatTime, table } from "../../sinks/style.ts"
import { inertJson } from "../../sinks/workflow-commands.ts"
import { defineTask, type Group } from "../command.ts"
import { duration, json, profile, text, toggle, wholeNumber, word, words } from "../flags.ts"

const SHOWN_BY_DEFAULT = 20
const KEPT_DAYS = 90

const source = text("--source TAG", "Only sessions with this label")
const yes = toggle("-y, --yes", "Accepted for Hermes Agent's sake; nothing is ever asked")

const matching = (home: Home, tag: string | undefined): Effect.Effect<Array<SessionSummary>, Refused> =>
  trying(refusal, () => listSessions(home).filter(({ first }) => tag === undefined || first?.source === tag))

const remove = (home: Home, { id }: SessionSummary): Effect.Effect<void, Refused> =>
  trying(refusal, () => fs.rmSync(sessionFolder(home, id), { recursive: true, force: true }))

const list = defineTask({
  summary: "List sessions, the most recently used first",
  flags: {
    profile,
    json,
    source,
    limit: wholeNumber("--limit N", `At most N (default ${SHOWN_BY_DEFAULT}; with --json, all)`),
  },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const all = yield* matching(yield* findHome(flags.profile), flags.source)
    if (flags.json) return yield* printJson(all.slice(0, flags.limit).map(rowOf))
    if (all.length === 0) return yield* printLines(["There are no sessions."])
    const rows = all
      .slice(0, flags.limit ?? SHOWN_BY_DEFAULT)
      .map((each) => [
        each.id,
        formatTime(each.updatedAt),
        statusOf(each),
        each.costUsd === undefined ? "" : formatCost(each.costUsd),
        oneLine(each.first?.title ?? "", 50),
      ])
    const more = all.length > rows.length ? [`… and ${all.length - rows.length} more: raise --limit to see them.`] : []
    yield* printLines([...table([["ID", "LAST USED", "ENDED", "COST", "TASK"], ...rows]), ...more])
  }),
})

const show = defineTask({
  summary: "Show a session, with each tool's whole output",
  flags: { profile, json },
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const home = yield* findHome(flags.profile)
    const session = yield* trying(refusal, () => findSession(home, id))
    if (flags.json) return yield* printJson(yield* trying(refusal, () => exportOf(home, session)))
    yield* printLines(yield* trying(refusal, () => transcriptOf(home, session)))
  }),
})

const exportSessions = defineTask({
  summary: "Write sessions as JSONL, a line each; - is stdout",
  flags: { profile, source, id: text("--session-id ID", "Only this session") },
  args: word("FILE"),
  run: Effect.fnUntraced(function* ({ profile, source, id }, file) {
    const home = yield* findHome(profile)
    const chosen =
      id === undefined ? yield* matching(home, source) : [yield* trying(refusal, () => findSession(home, id))]
    if (file !== "-") yield* trying(refusal, () => fs.writeFileSync(file, "", { mode: 0o600 }))
    for (const session of chosen) {
      const line = yield* trying(refusal, () => toJsonLine(exportOf(home, session)))
      yield* file === "-" ? writeOut(inertJson(line)) : trying(refusal, () => fs.appendFileSync(file, line))
    }
  }),
})

const deleteSessions = defineTask({
  summary: "Delete sessions; their worktrees and checkpoints stay",
  flags: { profile, yes },
  args: words("ID"),
  run: Effect.fnUntraced(function* (flags, ids) {
    const home = yield* findHome(flags.profile)
    const chosen = yield* trying(refusal, () => ids.map((id) => findSession(home, id)))
    const running = chosen.find(({ isRunning }) => isRunning)
    if (running)
      return yield* new Refused({ message: `The session ${running.id} is still running. Nothing was deleted.` })
    yield* Effect.forEach(chosen, (session) => remove(home, session))
    return yield* printLines(chosen.map(({ id }) => `Deleted ${id}.`))
  }),
})

const prune = defineTask({
  summary: "Delete sessions that have not been used for a while",
  flags: {
    profile,
    source,
    yes,
    olderThan: duration("--older-than AGE", `Days, or such as 12h (default ${KEPT_DAYS})`, "d"),
    dryRun: toggle("--dry-run", "Only say what would be deleted"),
  },
  args: Args.none,
  run: Effect.fnUntraced(function* ({ profile, source, olderThan = KEPT_DAYS * 86_400, dryRun }) {
    const home = yield* findHome(profile)
    const old = (yield* matching(home, source)).filter(
      ({ isRunning, updatedAt }) => !isRunning && updatedAt <= Date.now() - olderThan * 1000,
    )
    if (!dryRun) yield* Effect.forEach(old, (session) => remove(home, session))
    yield* printLines([
      ...old.map(({ id }) => id),
      `${dryRun ? "Would delete" : "Deleted"} ${plural(old.length, "session")}.`,
    ])
  }),
})

export const sessions: Group = { list, show, export: exportSessions, delete: deleteSessions, prune }
