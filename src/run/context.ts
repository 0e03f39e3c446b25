import * as Effect from "effect/Effect"
import { tryConfig } from "../config/home.ts"
import { isTruthy } from "../config/schema.ts"
import type { Settings } from "../config/settings.ts"
import { Events } from "../domain/events.ts"
import { InitFailed, messageOf } from "../domain/failure.ts"
import { findSkill, loadSkills, type Skill, type Skills } from "../prompt/skills.ts"
import type { RunOptions } from "./request.ts"

export interface SkillChoice {
  readonly all: Skills
  /** In the system prompt in full. */
  readonly loaded: ReadonlyArray<Skill>
  /** There by name, to be read on demand. */
  readonly listed: ReadonlyArray<Skill>
}

export const isSafeMode = (options: Pick<RunOptions, "safeMode">, { env }: Settings): boolean =>
  options.safeMode || isTruthy(env.HERMES_SAFE_MODE)

export const injectsRules = (options: Pick<RunOptions, "ignoreRules" | "safeMode">, settings: Settings): boolean =>
  !(options.ignoreRules || isTruthy(settings.env.HERMES_IGNORE_RULES) || isSafeMode(options, settings))

/** A skill named with `-s` must exist. A pinned one that doesn't only warns, as upstream. */
export const chooseSkills = Effect.fnUntraced(function* (
  options: Pick<RunOptions, "skills" | "ignoreRules" | "safeMode">,
  settings: Settings,
): Effect.fn.Return<SkillChoice, InitFailed, Events> {
  const { emit } = yield* Events
  const isAutomatic = injectsRules(options, settings)
  const all =
    isAutomatic || options.skills.length > 0
      ? yield* tryConfig(() => loadSkills(settings))
      : { usable: [], broken: [], roots: [] }
  const find = (name: string): Effect.Effect<Skill, InitFailed> =>
    Effect.try({
      try: () => findSkill(all, name),
      catch: (error) => new InitFailed({ reason: "skill", message: messageOf(error) }),
    })
  const named = yield* Effect.forEach(options.skills, find)
  const [missing, pinned] = yield* Effect.partition(isAutomatic ? (settings.config.skills?.auto_load ?? []) : [], find)
  const problems = [
    ...missing.map(({ message }) => message),
    ...(isAutomatic ? all.broken.map(({ problem }) => problem) : []),
  ]
  for (const problem of new Set(problems)) emit({ _tag: "Warned", message: `A skill is left out. ${problem}` })
  const loaded = [...new Set([...pinned, ...named])]
  return { all, loaded, listed: isAutomatic ? all.usable.filter((skill) => !loaded.includes(skill)) : [] }
})
