import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/sdk/types.js"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import type { McpServer } from "../../config/schema.ts"
import { digestOf } from "../../domain/digest.ts"
import { InitFailed } from "../../domain/failure.ts"
import { matchesGlob } from "../../domain/glob.ts"
import type { Host } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import { type Tool, type ToolEffect, ToolError } from "../tool.ts"
import { connect, type Server } from "./server.ts"

const MAX_NAME_LENGTH = 64

const isWanted = ({ tools: { include = [], exclude = [] } = {} }: McpServer, { name }: McpTool): boolean =>
  include.length > 0
    ? include.some((glob) => matchesGlob(glob, name))
    : !exclude.some((glob) => matchesGlob(glob, name))

const textOf = ({ content, structuredContent }: CallToolResult): string =>
  content
    .map((part) => {
      if (part.type === "text") return part.text
      if (part.type === "resource")
        return "text" in part.resource ? part.resource.text : `[binary resource ${part.resource.uri}]`
      return part.type === "resource_link" ? `[resource ${part.uri}]` : `[${part.type}, ${part.mimeType}, not shown]`
    })
    .join("\n") || (structuredContent ? JSON.stringify(structuredContent) : "")

const toTool = (serverName: string, server: Server, tool: McpTool): Tool => {
  const { $schema: _, ...schema } = tool.inputSchema
  const isReadOnly = tool.annotations?.readOnlyHint === true
  return {
    name: `mcp__${serverName}__${tool.name}`.replace(/\W/g, "_"),
    description: tool.description ?? "",
    parameters: { ...schema, properties: schema.properties ?? {} },
    isReadOnly,
    prepare: (input) =>
      Either.right({
        action: { _tag: isReadOnly ? "Inert" : "Opaque" },
        run: (output): ToolEffect =>
          server.call(tool.name, input).pipe(
            Effect.mapError(
              ({ message }) => new ToolError({ message: `The MCP server ${serverName} failed: ${message}` }),
            ),
            Effect.tap((result) => output.write(Buffer.from(textOf(result)))),
            Effect.flatMap((result) =>
              result.isError ? new ToolError({ message: "" }) : Effect.succeed({ text: "" }),
            ),
          ),
      }),
  }
}

/** Providers refuse a whole request for one name that is too long, or used twice. */
const withUniqueNames = (tools: ReadonlyArray<Tool>): Array<Tool> => {
  const taken = new Set<string>()
  return tools.map((tool, at) => {
    const isUsable = tool.name.length <= MAX_NAME_LENGTH && !taken.has(tool.name)
    taken.add(tool.name)
    return isUsable
      ? tool
      : { ...tool, name: `${tool.name.slice(0, MAX_NAME_LENGTH - 9)}_${digestOf(`${at}`).slice(0, 8)}` }
  })
}

/** Starts the servers side by side. They end with the scope. */
export const mcpTools = (
  servers: ReadonlyArray<readonly [string, McpServer]>,
  cwd: string,
  warn: (message: string) => void,
): Effect.Effect<Array<Tool>, InitFailed, Host | Processes | Scope.Scope> =>
  Effect.forEach(
    servers,
    ([name, config]) =>
      connect(config, cwd).pipe(
        Effect.map((server) =>
          server.tools.filter((tool) => isWanted(config, tool)).map((tool) => toTool(name, server, tool)),
        ),
        Effect.catchAll((error) => {
          const message = `The MCP server "${name}" did not start (${error.message}).`
          if (config.required !== false)
            return new InitFailed({
              reason: "mcp",
              message: `${message} Mend it, or set required: false to run without it.`,
            })
          warn(message)
          return Effect.succeed([])
        }),
      ),
    { concurrency: "unbounded" },
  ).pipe(Effect.map((tools) => withUniqueNames(tools.flat())))
