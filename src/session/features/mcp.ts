import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { Events } from "../../domain/events.ts"
import { plural } from "../../domain/text.ts"
import { chooseToolsets } from "../../tools/toolsets.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { isSafeMode, SessionOptions } from "../options.ts"
import type { Feature } from "../toolkit.ts"

export const mcpFeature: Feature = Effect.gen(function* () {
  const [options, settings, { cwd }, { emit }] = yield* Effect.all([SessionOptions, Settings, Workspace, Events])
  const toolsets = chooseToolsets(options.toolsets, settings.config)
  const wanted = Object.entries(settings.config.mcp_servers ?? {}).filter(
    ([name, { enabled = true }]) => enabled && toolsets.hasServer(name),
  )
  if (wanted.length === 0 || isSafeMode(options, settings)) return {}
  const { mcpTools } = yield* Effect.promise(() => import("../../tools/mcp/tools.ts"))
  const tools = yield* mcpTools(wanted, cwd, (message) => emit({ _tag: "Warned", message }))
  return { tools, summary: plural(tools.length, "tool") }
})
