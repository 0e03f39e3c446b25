import * as Args from "@effect/cli/Args"
import * as Effect from "effect/Effect"
import { refusal, trying } from "../../domain/errors.ts"
import { realPath } from "../../host/files.ts"
import { projectAt } from "../../prompt/project.ts"
import { loadSkills } from "../../prompt/skills.ts"
import { diagnose, printJson, printLines } from "../../sinks/stdio.ts"
import { table } from "../../sinks/style.ts"
import { defineTask, type Group } from "../command.ts"
import { json, profile } from "../flags.ts"
import { settingsOf } from "../support.ts"

const list = defineTask({
  summary: "List the skills that a run can load",
  flags: { profile, json },
  args: Args.none,
  run: Effect.fnUntraced(function* (flags) {
    const settings = yield* settingsOf(flags.profile)
    const { usable, broken, roots } = yield* trying(refusal, () =>
      loadSkills(settings, projectAt(realPath(settings.host.cwd))),
    )
    const pinned = settings.config.skills?.auto_load ?? []
    const rows = usable.map(({ name, id, description, folder }) => ({
      name,
      description,
      path: folder,
      pinned: pinned.includes(name) || pinned.includes(id),
    }))
    for (const { problem } of broken) diagnose(`warning: A skill is left out. ${problem}`)
    if (flags.json) return yield* printJson(rows)
    const lines = table([
      ["NAME", "PINNED", "DESCRIPTION"],
      ...rows.map((row) => [row.name, row.pinned ? "yes" : "", row.description]),
    ])
    yield* printLines(rows.length ? lines : [`There are no skills in ${roots.join(", ")}, or in this project.`])
  }),
})

export const skills: Group = { list }
