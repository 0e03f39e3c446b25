import { deserializeMessage, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import { ErrorCode, isJSONRPCRequest, type RequestId } from "@modelcontextprotocol/sdk/types.js"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { McpServer } from "../../config/schema.ts"
import { childEnvironment } from "../../config/secrets.ts"
import { Settings } from "../../config/settings.ts"
import type { Cancellation } from "../../domain/cancellation.ts"
import { withGrace } from "../../domain/cancellation.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { MIB } from "../../domain/limits.ts"
import { attempt } from "../../host/attempt.ts"
import type { Env } from "../../host/host.ts"
import { resolvePath } from "../../host/host.ts"
import { splitLines } from "../../host/lines.ts"
import type { Child } from "../../host/processes.ts"
import { Processes } from "../../host/processes.ts"
import { isFolder } from "../../host/stats.ts"

const STDERR_CHARS = 2000
const MESSAGE_BYTES = 64 * MIB
const FLUSH_MS = 2000
const BASIC = /^(PATH|HOME|USER|LOGNAME|LANG|LC_ALL|TERM|SHELL|TMPDIR|XDG_.*)$/
const PROXY = /^((https?|all|no)_proxy|NODE_USE_ENV_PROXY)$/i
const AUTHORITIES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/

export interface ChildTransport extends Transport {
  /** The end of what the server wrote to stderr, which is often why it died. */
  readonly lastWords: () => string
}

/** The SDK's own stdio transport spawns for itself, out of reach of our process groups and watchdog. */
const childTransport = ({ process: server }: Child): ChildTransport => {
  const unanswered = new Set<RequestId>()
  let stderr = ""
  const transport: ChildTransport = {
    start: async () => {},
    send: async (message) => {
      if (isJSONRPCRequest(message)) unanswered.add(message.id)
      server.stdin?.write(serializeMessage(message))
    },
    close: async () => void server.stdin?.end(),
    lastWords: () => stderr,
  }
  const failUnanswered = (): void => {
    const error = { code: ErrorCode.InternalError, message: `an answer was over ${MESSAGE_BYTES / MIB} MiB` }
    for (const id of unanswered) transport.onmessage?.({ jsonrpc: "2.0", id, error })
    unanswered.clear()
  }
  const deliver = (line: string): void => {
    // Servers log to stdout more often than they should; such a line is no message.
    const message = attempt(() => deserializeMessage(line))
    if (!message) return
    if (!("method" in message) && message.id !== undefined) unanswered.delete(message.id)
    transport.onmessage?.(message)
  }
  const lines = splitLines(MESSAGE_BYTES, (line) => (line === undefined ? failUnanswered() : deliver(line)))
  server.stdout?.on("data", lines.write)
  server.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS)
  })
  // Not "close", which a child of the server can hold off; the pause lets its last output be read.
  server.once("exit", () => setTimeout(() => transport.onclose?.(), 20))
  return transport
}

/** What any program needs, and what it needs to get through a company's network, which the home's `.env` may set. */
const environmentFor = (config: McpServer, settings: Settings): Env => {
  const { host, env } = settings
  const among = (values: Env, names: RegExp): Array<[string, string]> =>
    Object.entries(values).flatMap(([name, value]) => (value && names.test(name) ? [[name, value]] : []))
  const absolute = (paths: string): string => paths.replace(/[^:]+/g, (path) => resolvePath(host, host.cwd, path))
  return Object.fromEntries([
    ...among(childEnvironment(settings), BASIC),
    ...among(env, PROXY),
    ...among(env, AUTHORITIES).map(([name, paths]) => [name, absolute(paths)]),
    ...Object.entries(config.env ?? {}),
  ])
}

/** Starts a server. When the scope closes, its stdin does, and it has a moment to finish before any signal. */
export const startServer = Effect.fnUntraced(function* (
  config: McpServer,
  workingFolder: string,
): Effect.fn.Return<ChildTransport, SystemError, Settings | Processes | Cancellation | Scope.Scope> {
  const { command, args = [] } = config
  if (command === undefined) return yield* systemError("it has neither a command nor a url")
  const settings = yield* Settings
  const cwd = resolvePath(settings.host, workingFolder, config.cwd ?? ".")
  if (!(yield* trying(systemError, () => isFolder(cwd)))) return yield* systemError(`its cwd, ${cwd}, is not a folder`)
  const child = yield* Effect.acquireRelease(
    (yield* Processes).spawn({ command, args, cwd, env: environmentFor(config, settings) }, "pipe"),
    ({ process: server, exited }) => {
      server.stdin?.end()
      return withGrace(Effect.timeoutOption(exited, FLUSH_MS), 0)
    },
  )
  return childTransport(child)
})
