import type { Config } from "../config/schema.ts"

const USUAL = ["terminal", "file", "skills"] as const
/** Each of these costs tokens or reaches further, so no bundle such as `all` brings it: only its own name does. */
const ON_REQUEST = ["memory", "web", "delegation"] as const

export type Toolset = (typeof USUAL | typeof ON_REQUEST)[number]

export interface Toolsets {
  readonly has: (toolset: Toolset) => boolean
  readonly hasServer: (name: string) => boolean
  /** Names that mean nothing here, and that the user would miss. */
  readonly unknown: ReadonlyArray<string>
}

const EVERYTHING = /^(all|\*|coding|hermes-.*)$/
const KNOWN: ReadonlyArray<string> = [...USUAL, ...ON_REQUEST, "kanban", "debugging", "no_mcp"]

/** Upstream's set-up writes these into its config, where they are no mistake. */
const UPSTREAM_ONLY =
  /^(search|x_search|vision|video(_gen)?|image_gen|computer_use|browser|cronjob|tts|todo|context_engine|session_search|project|clarify|code_execution|homeassistant|discord(_admin)?|yuanbao|feishu_\w+|spotify|messaging|moa|rl|safe)$/

const covers = (names: ReadonlyArray<string>, toolset: string): boolean =>
  names.some(
    (name) => name === toolset || EVERYTHING.test(name) || (name === "debugging" && /^(terminal|file)$/.test(toolset)),
  )

const spelled = (name: string): string => name.replace(/^\+/, "").toLowerCase()

/** A list of `+NAME` alone adds to `usual`. Any other list takes its place. */
const over = (usual: ReadonlyArray<string>, names: ReadonlyArray<string> | undefined): ReadonlyArray<string> =>
  names === undefined
    ? usual
    : [...(names.length > 0 && names.every((name) => name.startsWith("+")) ? usual : []), ...names.map(spelled)]

const coversServer = (names: ReadonlyArray<string>, server: string): boolean =>
  covers(names, `mcp-${spelled(server)}`) || names.includes(spelled(server))

/** `-t` is an allow-list. Without it the config's list applies, which limits MCP servers only if it names one. */
export const chooseToolsets = (asked: ReadonlyArray<string> | undefined, config: Config): Toolsets => {
  const configured = over(over(["all"], config.toolsets), config.platform_toolsets?.cli)
  const allowed = over(configured, asked)
  // As upstream, turning off a bundle leaves the tools that all bundles share.
  const disabled = over([], config.agent?.disabled_toolsets).filter((name) => !/^(coding|hermes-.*)$/.test(name))
  const servers = Object.keys(config.mcp_servers ?? {})
  const isServer = (name: string): boolean => servers.some((server) => coversServer([name], server))
  const isKnown = (name: string): boolean => KNOWN.includes(name) || EVERYTHING.test(name) || isServer(name)
  const limitsServers = configured.some((name) => name === "no_mcp" || (!EVERYTHING.test(name) && isServer(name)))
  const allowedServers = over(limitsServers ? configured.filter((name) => !EVERYTHING.test(name)) : ["all"], asked)
  const isAllowed = (toolset: Toolset): boolean => {
    // Upstream's set-up writes `memory` into every config, and a pipeline must not learn from one run to the next.
    if (toolset === "memory") return over([], asked).includes(toolset)
    return ON_REQUEST.some((name) => name === toolset) ? allowed.includes(toolset) : covers(allowed, toolset)
  }
  const missed = [
    ...(allowed.some(isKnown) ? over([], asked) : allowed),
    ...[...allowed, ...disabled].filter((name) => !UPSTREAM_ONLY.test(name)),
  ]
  return {
    has: (toolset) => isAllowed(toolset) && !covers(disabled, toolset),
    hasServer: (name) => coversServer(allowedServers, name) && !coversServer(disabled, name),
    unknown: [...new Set(missed)].filter((name) => !isKnown(name)),
  }
}
