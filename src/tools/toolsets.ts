import type { Config } from "../config/schema.ts"

export interface Toolsets {
  readonly has: (toolset: "terminal" | "file" | "skills" | "memory") => boolean
  readonly hasServer: (name: string) => boolean
  /** Names given with `-t` that mean nothing here. */
  readonly unknown: ReadonlyArray<string>
}

const EVERYTHING = /^(all|\*|coding|hermes-.*)$/
const OWN = ["terminal", "file", "skills", "memory", "kanban", "debugging"]

const covers = (names: ReadonlyArray<string>, toolset: string): boolean =>
  names.some(
    (name) => name === toolset || EVERYTHING.test(name) || (name === "debugging" && /^(terminal|file)$/.test(toolset)),
  )

/** `-t` is an allow-list. Without it the config's list applies, which, as upstream, says nothing about MCP servers. */
export const chooseToolsets = (asked: ReadonlyArray<string> | undefined, config: Config): Toolsets => {
  const allowed = asked ?? config.platform_toolsets?.cli ?? config.toolsets ?? ["all"]
  const disabled = config.agent?.disabled_toolsets ?? []
  const coversServer = (names: ReadonlyArray<string>, server: string): boolean =>
    covers(names, `mcp-${server}`) || names.includes(server)
  const servers = Object.keys(config.mcp_servers ?? {})
  return {
    has: (toolset) =>
      (toolset === "memory" ? asked?.includes(toolset) === true : covers(allowed, toolset)) &&
      !covers(disabled, toolset),
    hasServer: (name) => coversServer(asked ?? ["all"], name) && !coversServer(disabled, name),
    unknown: (asked ?? []).filter(
      (name) =>
        !OWN.includes(name) && !EVERYTHING.test(name) && !servers.some((server) => coversServer([name], server)),
    ),
  }
}
