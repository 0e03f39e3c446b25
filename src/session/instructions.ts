import * as Effect from "effect/Effect"
import { Backend } from "../backend/backend.ts"
import { Masker } from "../config/mask.ts"
import { Settings } from "../config/settings.ts"
import { trying } from "../domain/errors.ts"
import type { Events } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import { projectAt } from "../prompt/project.ts"
import { systemPrompt } from "../prompt/system-prompt.ts"
import { Workspace } from "../workspace/workspace.ts"
import { SkillChoice } from "./open-skills.ts"
import { injectsRules, SessionOptions } from "./options.ts"
import { dayOf } from "./record/layout.ts"
import { StoredSession } from "./stored-session.ts"
import type { SessionServices, Toolkit } from "./toolkit.ts"

/** The system prompt of an agent with this toolkit. `role` replaces the opening words, for a sub-agent or a judge. */
export const instructionsFor = Effect.fnUntraced(function* (
  toolkit: Toolkit,
  role?: string,
): Effect.fn.Return<string, InitFailed, SessionServices | Events> {
  const [options, settings, { id }, workspace, skills, backend, masker] = yield* services(
    SessionOptions,
    Settings,
    StoredSession,
    Workspace,
    SkillChoice,
    Backend,
    Masker,
  )
  const remarks = [
    workspace.worktree && `This is a git worktree of your own, on the branch ${workspace.worktree.branch}.`,
    backend.remark,
    options.passSessionId && `Session id: ${id}`,
    ...toolkit.remarks,
    ...toolkit.gates.map((gate) => gate.notice),
  ]
  const offers = (tool: string): boolean => toolkit.tools.some(({ name }) => name === tool)
  const parts = {
    settings,
    role,
    cwd: workspace.cwd,
    project: projectAt(workspace.cwd, options.rulesRoot),
    canGiveUp: offers("give_up"),
    day: dayOf(id),
    isAttended: options.approve !== undefined,
    injectsRules: injectsRules(options, settings),
    loadedSkills: skills.loaded,
    listedSkills: offers("skill_view") ? skills.listed : [],
    remarks: remarks.filter((remark) => typeof remark === "string"),
  }
  return masker.text(yield* trying(badConfig, () => systemPrompt(parts)))
})
