import { relative } from "node:path"
import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { maskerOf } from "../../config/secrets.ts"
import type { Refused } from "../../domain/errors.ts"
import { refusal, trying } from "../../domain/errors.ts"
import { isBinary } from "../../domain/text.ts"
import { findHome } from "../../host/home.ts"
import { newSessionId } from "../../session/record/layout.ts"
import { diffLines } from "../../sinks/diff.ts"
import { isStdoutTerminal, printJson, printLines, writeOut } from "../../sinks/stdio.ts"
import { formatTime, table } from "../../sinks/style.ts"
import type { FileState } from "../../workspace/checkpoints/journal.ts"
import { netChanges, readJournals } from "../../workspace/checkpoints/journal.ts"
import { planUndo } from "../../workspace/checkpoints/plan.ts"
import { loadContent, storeFolder } from "../../workspace/checkpoints/store.ts"
import { describeUndo, undo } from "../../workspace/checkpoints/undo.ts"
import { defineTask, type Group } from "../command.ts"
import { json, profile, toggle, word } from "../flags.ts"
import { settingsOf } from "../support.ts"

const ID_NOTE = "ID is a session's id, for all that it changed, or SESSION.N, for step N and those after it."

const list = defineTask({
  summary: "List checkpoints, the newest first",
  flags: { profile, json },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const home = yield* findHome(flags.profile)
    const journals = (yield* trying(refusal, () => readJournals(storeFolder(home)))).toReversed()
    const rows = journals.map(({ id, steps }) => ({
      id,
      folder: steps[0]?.root ?? "",
      created_at: (steps[0]?.at ?? 0) / 1000,
      changed_files: netChanges(steps.flatMap((step) => step.changes ?? [])).map(({ path }) => path),
      steps: steps.flatMap(({ label, changes }, at) =>
        changes?.length === 0 ? [] : { id: `${id}.${at + 1}`, label, files: changes?.length ?? null },
      ),
    }))
    if (flags.json) return yield* printJson(rows)
    const lines = rows.flatMap((row) => [
      [row.id, formatTime(row.created_at * 1000), `${row.changed_files.length}`, row.folder],
      ...row.steps.map((step) => [step.id, "", `${step.files ?? "?"}`, step.label]),
    ])
    yield* printLines(
      rows.length ? table([["ID", "TIME", "FILES", "FOLDER OR STEP"], ...lines]) : ["There are no checkpoints."],
    )
  }),
})

const diff = defineTask({
  summary: "Show the changes that a restore would undo",
  notes: ID_NOTE,
  flags: { profile },
  args: word("ID"),
  run: Effect.fnUntraced(function* (flags, id) {
    const settings = yield* settingsOf(flags.profile)
    const { journal, root, changes } = yield* planUndo(settings, id)
    const contentOf = (state: FileState): Effect.Effect<Buffer, Refused> =>
      trying(refusal, () => loadContent(storeFolder(settings.home), journal, state))
    const masker = maskerOf(settings, [root])
    for (const { path, before, after } of changes) {
      const [name, old, now] = [relative(root, path), yield* contentOf(before), yield* contentOf(after)]
      const hunks = isBinary(old) || isBinary(now) ? ["Binary files differ"] : diffLines(old.toString(), now.toString())
      const text = masker.text(
        [`--- ${before ? `a/${name}` : "/dev/null"}`, `+++ ${after ? `b/${name}` : "/dev/null"}`, ...hunks].join("\n"),
      )
      yield* isStdoutTerminal() ? printLines([text]) : writeOut(`${text}\n`)
    }
  }),
})

const restoreCommand = defineTask({
  summary: "Undo what a run changed, and nothing else",
  notes: ID_NOTE,
  flags: { profile, force: toggle("--force", "Also overwrite files that have changed since") },
  args: word("ID"),
  run: Effect.fnUntraced(function* ({ profile, force }, id) {
    const settings = yield* settingsOf(profile)
    const undoId = `restore_${newSessionId()}`
    yield* printLines(describeUndo(yield* undo(settings, id, { force, undoId }), undoId))
  }),
})

export const checkpoints: Group = { list, diff, restore: restoreCommand }
