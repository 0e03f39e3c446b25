import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { warn } from "../../domain/events.ts"
import { giveUp } from "../../tools/give-up.ts"
import { patch } from "../../tools/patch.ts"
import { offLimits } from "../../tools/policy/policy.ts"
import { readFile } from "../../tools/read-file.ts"
import { searchFiles } from "../../tools/search-files.ts"
import { skillView } from "../../tools/skill-view.ts"
import { terminal } from "../../tools/terminal.ts"
import { chooseToolsets } from "../../tools/toolsets.ts"
import { writeFile } from "../../tools/write-file.ts"
import { Models } from "../open-models.ts"
import { SkillChoice } from "../open-skills.ts"
import { SessionOptions } from "../options.ts"
import { StoredSession } from "../stored-session.ts"
import type { Feature } from "../toolkit.ts"
import { toolContext } from "../toolkit.ts"

/** The built-in tools that the toolsets allow. */
export const toolsFeature: Feature = Effect.gen(function* () {
  const [options, settings, skills, context] = yield* Effect.all([SessionOptions, Settings, SkillChoice, toolContext])
  const { config } = settings
  const toolsets = chooseToolsets(options.toolsets, config)
  if (toolsets.unknown.length > 0) yield* warn(`These toolsets don't exist here: ${toolsets.unknown.join(", ")}.`)
  const [{ main }, { newOutputFile }, scope] = yield* Effect.all([Models, StoredSession, Effect.scope])
  const isOffLimits = offLimits({ settings, yolo: options.yolo === true, approve: options.approve })
  const tools = [
    ...(toolsets.has("terminal")
      ? [terminal(context, { defaultSeconds: config.terminal?.timeout, newLogFile: newOutputFile, scope })]
      : []),
    ...(toolsets.has("file")
      ? [
          readFile(context, () => main.service.canSee()),
          ...(context.canWrite ? [writeFile(context), patch(context)] : []),
          searchFiles(context, isOffLimits),
        ]
      : []),
    ...(toolsets.has("skills") && skills.listed.length + skills.loaded.length > 0 ? [skillView(skills.all)] : []),
    ...(toolsets.has("memory")
      ? [(yield* Effect.promise(() => import("../../tools/memory.ts"))).memory(settings, context.masker)]
      : []),
    ...(toolsets.has("web") && context.hasNetwork
      ? [(yield* Effect.promise(() => import("../../tools/web/web-extract.ts"))).webExtract(settings, context.masker)]
      : []),
    ...(options.approve ? [] : [giveUp()]),
  ]
  return { tools, summary: tools.map(({ name }) => name).join(", ") }
})
