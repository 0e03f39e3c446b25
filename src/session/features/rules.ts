import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { trying } from "../../domain/errors.ts"
import { services } from "../../domain/services.ts"
import { projectAt } from "../../prompt/project.ts"
import { subfolderRules } from "../../prompt/rules.ts"
import { ruleSections } from "../../prompt/system-prompt.ts"
import type { ToolMiddleware } from "../../tools/tool.ts"
import { Toolbox } from "../../tools/toolbox.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { injectsRules, SessionOptions } from "../options.ts"
import type { Feature } from "../toolkit.ts"

/** A subfolder's rules follow the result of the first file tool that goes there. */
export const rulesFeature: Feature = Effect.gen(function* () {
  const [options, settings, { cwd }] = yield* services(SessionOptions, Settings, Workspace)
  if (!injectsRules(options, settings)) return {}
  // Each agent has a toolbox and a conversation of its own, and must be told for itself.
  const byAgent = new WeakMap<Toolbox, ReturnType<typeof subfolderRules>>()

  const sectionsFor = (path: string): Effect.Effect<Array<string>, never, Toolbox> =>
    Effect.flatMap(Toolbox, (toolbox) => {
      const rulesFor = byAgent.get(toolbox) ?? subfolderRules(projectAt(cwd, options.rulesRoot))
      byAgent.set(toolbox, rulesFor)
      return Effect.merge(
        trying(
          (why) => [`[${why}]`],
          () => ruleSections(settings, rulesFor(path)),
        ),
      )
    })

  const giveRules: ToolMiddleware = ({ action }, next) =>
    action._tag === "Read" || action._tag === "Write"
      ? Effect.zipWith(next, sectionsFor(action.path), (done, sections) => ({
          ...done,
          text: [done.text, ...sections].join("\n\n"),
        }))
      : next
  return { guards: [giveRules] }
})
