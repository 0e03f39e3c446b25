import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { warn } from "../../domain/events.ts"
import { services } from "../../domain/services.ts"
import { oneLine, plural } from "../../domain/text.ts"
import { chooseToolsets } from "../../tools/toolsets.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { Models } from "../open-models.ts"
import { isSafeMode, SessionOptions } from "../options.ts"
import type { Feature } from "../toolkit.ts"

/** Groq refuses a request with more than 128 tools, and a dozen places are kept for our own. */
const ROOM_AT_GROQ = 128 - 12

export const mcpFeature: Feature = Effect.gen(function* () {
  const [options, settings, { cwd }, { main }] = yield* services(SessionOptions, Settings, Workspace, Models)
  const toolsets = chooseToolsets(options.toolsets, settings.config)
  const servers = Object.entries(settings.config.mcp_servers ?? {}).filter(
    ([name, { enabled = true }]) => enabled && toolsets.hasServer(name),
  )
  if (servers.length === 0 || isSafeMode(options, settings)) return {}
  const { openServers } = yield* Effect.promise(() => import("../../tools/mcp/tools.ts"))
  const offer = yield* openServers({ servers, cwd, canSee: () => main.service.canSee() })
  const tools = main.provider === "groq" ? offer.tools.slice(0, ROOM_AT_GROQ) : offer.tools
  const leftOut = offer.tools.slice(tools.length).map(({ name }) => name)
  if (leftOut.length > 0)
    yield* warn(
      `Groq takes only 128 tools, so these are left out: ${oneLine(leftOut.join(", "), 500)}. Choose with a server's tools.include.`,
    )
  return { tools, remarks: offer.remarks, summary: plural(tools.length, "tool") }
})
