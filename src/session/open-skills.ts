import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "../config/settings.ts"
import { trying } from "../domain/errors.ts"
import { warn } from "../domain/events.ts"
import { badConfig, InitFailed } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import { projectAt } from "../prompt/project.ts"
import type { Skill, Skills } from "../prompt/skills.ts"
import { findSkill, loadSkills } from "../prompt/skills.ts"
import { Workspace } from "../workspace/workspace.ts"
import { injectsRules, SessionOptions } from "./options.ts"

export interface SkillChoice {
  readonly all: Skills
  /** In the system prompt in full. */
  readonly loaded: ReadonlyArray<Skill>
  /** There by name, to be read on demand. */
  readonly listed: ReadonlyArray<Skill>
}

export const SkillChoice = Context.GenericTag<SkillChoice>("SkillChoice")

/** A skill named with `-s` must exist. A pinned one that doesn't only warns, as upstream. */
export const chooseSkills = Effect.gen(function* () {
  const [options, settings, { cwd }] = yield* services(SessionOptions, Settings, Workspace)
  const { skills: asked = [] } = options
  const isAutomatic = injectsRules(options, settings)
  const all =
    isAutomatic || asked.length > 0
      ? yield* trying(badConfig, () => loadSkills(settings, projectAt(cwd, options.rulesRoot)))
      : { usable: [], broken: [], roots: [] }
  const find = (name: string): Effect.Effect<Skill, InitFailed> =>
    trying(
      (message) => new InitFailed({ reason: "skill", message }),
      () => findSkill(all, name),
    )
  const named = yield* Effect.forEach(asked, find)
  const [missing, pinned] = yield* Effect.partition(isAutomatic ? (settings.config.skills?.auto_load ?? []) : [], find)
  const problems = [
    ...missing.map(({ message }) => message),
    ...(isAutomatic ? all.broken.map(({ problem }) => problem) : []),
  ]
  for (const problem of new Set(problems)) yield* warn(`A skill is left out. ${problem}`)
  const loaded = [...new Set([...pinned, ...named])]
  return { all, loaded, listed: isAutomatic ? all.usable.filter((skill) => !loaded.includes(skill)) : [] }
})
