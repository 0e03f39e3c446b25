import type { ToolContext } from "../context.ts"

export interface Query {
  readonly pattern: string
  /** With `names`, the pattern is matched against files' names. */
  readonly mode: "content" | "files_only" | "count" | "names"
  /** Absolute. */
  readonly path: string
  readonly glob: string | undefined
  readonly context: number
  readonly ignoresCase: boolean
  readonly isLiteral: boolean
  readonly limit: number
  readonly offset: number
}

export interface SearchContext extends ToolContext {
  readonly ripgrep: string
  readonly isOffLimits: (path: string) => boolean
}
