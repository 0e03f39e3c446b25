import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { hasProperty } from "effect/Predicate"
import * as Schema from "effect/Schema"
import type { Capture } from "../../backend/capture.ts"
import type { McpServer } from "../../config/schema.ts"
import { digestOf } from "../../domain/digest.ts"
import type { SystemError } from "../../domain/errors.ts"
import type { Events } from "../../domain/events.ts"
import { warn } from "../../domain/events.ts"
import { InitFailed } from "../../domain/failure.ts"
import { matchesGlob } from "../../domain/glob.ts"
import type { ToolSpec } from "../../domain/message.ts"
import { clip, oneLine } from "../../domain/text.ts"
import type { Arguments } from "../arguments.ts"
import { withPlainTypes } from "../arguments.ts"
import type { Tool } from "../tool.ts"
import { ToolError } from "../tool.ts"
import { parametersOf, withPlainNames } from "./parameters.ts"
import { readResult } from "./result.ts"
import type { Server, ServerServices } from "./server.ts"
import { connect } from "./server.ts"

const MAX_NAME_LENGTH = 64
const INSTRUCTION_CHARS = 4000

export interface McpRequest {
  readonly servers: ReadonlyArray<readonly [string, McpServer]>
  readonly cwd: string
  readonly canSee: () => boolean
}

export interface McpOffer {
  readonly tools: ReadonlyArray<Tool>
  /** The servers' own instructions. */
  readonly remarks: ReadonlyArray<string>
}

const ListedTool = Schema.Struct({
  name: Schema.NonEmptyString,
  description: Schema.optional(Schema.NullOr(Schema.String)),
  inputSchema: Schema.optional(Schema.Unknown),
  annotations: Schema.optional(Schema.Unknown),
})
type ListedTool = typeof ListedTool.Type
const decodeTool = Schema.decodeUnknownOption(ListedTool)

const isWanted = ({ tools: { include = [], exclude = [] } = {} }: McpServer, name: string): boolean =>
  include.length > 0
    ? include.some((glob) => matchesGlob(glob, name))
    : !exclude.some((glob) => matchesGlob(glob, name))

const toTool = (
  serverName: string,
  server: Server,
  { name, description, annotations }: ListedTool,
  parameters: ToolSpec["parameters"],
  canSee: () => boolean,
): Tool => {
  const isReadOnly = hasProperty(annotations, "readOnlyHint") && annotations.readOnlyHint === true
  const { shown, restore } = withPlainNames(parameters)
  const run = Effect.fnUntraced(function* (input: Arguments, output: Capture) {
    const answer = yield* Effect.mapError(
      server.call(name, input),
      ({ message }) => new ToolError({ message: `The MCP server ${serverName} failed: ${message}` }),
    )
    const { text, images, isError } = readResult(answer, canSee())
    output.write(Buffer.from(text))
    return isError
      ? yield* new ToolError({ message: "" })
      : { text: "", images: images.length > 0 ? images : undefined }
  })
  return {
    name: `mcp__${serverName}__${name}`.replace(/\W/g, "_"),
    description: description ?? "",
    parameters: shown,
    isReadOnly,
    prepare: (given) => {
      const input = withPlainTypes(restore(given), parameters.properties)
      return Either.right({
        input,
        action: { _tag: isReadOnly ? "Inert" : "Opaque" },
        run: (output) => run(input, output),
      })
    },
  }
}

const offerOf = Effect.fnUntraced(function* (
  name: string,
  config: McpServer,
  { cwd, canSee }: McpRequest,
): Effect.fn.Return<McpOffer, SystemError, ServerServices | Events> {
  const server = yield* connect(config, cwd)
  const tools: Array<Tool> = []
  for (const listed of server.tools) {
    const tool = Option.getOrUndefined(decodeTool(listed))
    if (!isWanted(config, tool?.name ?? "")) continue
    const parameters = tool && parametersOf(tool.inputSchema)
    if (parameters) tools.push(toTool(name, server, tool, parameters, canSee))
    else
      yield* warn(
        `A tool of the MCP server "${name}" is left out as malformed: ${oneLine(JSON.stringify(listed), 200)}`,
      )
  }
  const instructions = tools.length > 0 && server.instructions?.trim()
  return {
    tools,
    remarks: instructions
      ? [`The MCP server ${name} says of its tools:\n${clip(instructions, INSTRUCTION_CHARS)}`]
      : [],
  }
})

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

const didNotStart = (
  name: string,
  { required }: McpServer,
  why: string,
): Effect.Effect<McpOffer, InitFailed, Events> => {
  const message = `The MCP server "${name}" did not start (${why}).`
  return required === false
    ? Effect.as(warn(message), { tools: [], remarks: [] })
    : new InitFailed({ reason: "mcp", message: `${message} Mend it, or set required: false to run without it.` })
}

/** Starts the servers side by side. They end with the scope, also side by side. */
export const openServers = (request: McpRequest): Effect.Effect<McpOffer, InitFailed, ServerServices | Events> =>
  Effect.forEach(
    request.servers,
    ([name, config]) =>
      Effect.catchAll(Effect.sequentialFinalizers(offerOf(name, config, request)), ({ message }) =>
        didNotStart(name, config, message),
      ),
    { concurrency: "unbounded" },
  ).pipe(
    Effect.parallelFinalizers,
    Effect.map((offers) => ({
      tools: withUniqueNames(offers.flatMap(({ tools }) => tools)),
      remarks: offers.flatMap(({ remarks }) => remarks),
    })),
  )
