import type { Config } from "../config/schema.ts"

const USUAL = ["terminal", "file", "skills"] as const
/** Each of these costs tokens or reaches further, so no bundle such as `all` brings it: only its own name does. */
const ON_REQUEST = ["memory", "web", "delegation"] as const

export type Toolset = (typeof USUAL | typeof ON_REQUEST)[number]

export interface Toolsets {
  readonly has: (toolset: Toolset) => boolean
  readonly hasServer: (name: string) => boolean
  /** Names that mean nothing here. */
  readonly unknown: ReadonlyArray<string>
}

const EVERYTHING = /^(all|\*|coding|hermes-.*)$/
const KNOWN: ReadonlyArray<string> = [...USUAL, ...ON_REQUEST, "kanban", "debugging"]

const covers = (names: ReadonlyArray<string>, toolset: string): boolean =>
  names.some(
    (name) => name === toolset || EVERYTHING.test(name) || (name === "debugging" && /^(terminal|file)$/.test(toolset)),
  )

const withoutPlus = (name: string): string => name.replace(/^\+/, "")

/** A list of `+NAME` alone adds to `usual`. Any other list takes its place. */
const over = (usual: ReadonlyArray<string>, names: ReadonlyArray<string> | undefined): ReadonlyArray<string> =>
  names === undefined
    ? usual
    : [...(names.length > 0 && names.every((name) => name.startsWith("+")) ? usual : []), ...names.map(withoutPlus)]

/** `-t` is an allow-list. Without it the config's list applies, which, as upstream, says nothing about MCP servers. */
export const chooseToolsets = (asked: ReadonlyArray<string> | undefined, config: Config): Toolsets => {
  const allowed = over(over(["all"], config.platform_toolsets?.cli ?? config.toolsets), asked)
  const disabled = config.agent?.disabled_toolsets ?? []
  const coversServer = (names: ReadonlyArray<string>, server: string): boolean =>
    covers(names, `mcp-${server}`) || names.includes(server)
  const servers = Object.keys(config.mcp_servers ?? {})
  const isAllowed = (toolset: Toolset): boolean => {
    // Upstream's set-up writes `memory` into every config, and a pipeline must not learn from one run to the next.
    if (toolset === "memory") return over([], asked).includes(toolset)
    return ON_REQUEST.some((name) => name === toolset) ? allowed.includes(toolset) : covers(allowed, toolset)
  }
  return {
    has: (toolset) => isAllowed(toolset) && !covers(disabled, toolset),
    hasServer: (name) => coversServer(over(["all"], asked), name) && !coversServer(disabled, name),
    unknown: over([], asked).filter(
      (name) =>
        !KNOWN.includes(name) && !EVERYTHING.test(name) && !servers.some((server) => coversServer([name], server)),
    ),
  }
}
