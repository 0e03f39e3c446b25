import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import {
  type CallToolResult,
  CallToolResultSchema,
  ListToolsResultSchema,
  type Tool as McpTool,
} from "@modelcontextprotocol/sdk/types.js"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { McpServer } from "../../config/schema.ts"
import { SystemError, systemError, trying } from "../../domain/errors.ts"
import { messageOf } from "../../domain/failure.ts"
import { oneLine } from "../../domain/text.ts"
import { VERSION } from "../../domain/version.ts"
import { Host } from "../../host/host.ts"
import { Processes } from "../../host/processes.ts"
import { childTransport } from "./stdio.ts"

export interface Server {
  readonly tools: ReadonlyArray<McpTool>
  readonly call: (name: string, input: Readonly<Record<string, unknown>>) => Effect.Effect<CallToolResult, SystemError>
}

const CONNECT_SECONDS = 60
const CALL_SECONDS = 300
const CLOSE_MS = 500
const MAX_PAGES = 1000
const INHERITED = /^(PATH|HOME|USER|LANG|LC_ALL|TERM|SHELL|TMPDIR|XDG_.*)$/

const openTransport = Effect.fnUntraced(function* (
  config: McpServer,
  cwd: string,
): Effect.fn.Return<Transport & { lastWords?: () => string }, SystemError, Host | Processes> {
  const { url, command, args = [], headers } = config
  if (url !== undefined) {
    // A redirect would take the headers, and the token in them, to another host.
    const options = { requestInit: { headers, redirect: headers ? "error" : "follow" } } as const
    return yield* trying(systemError, () =>
      config.transport === "sse"
        ? new SSEClientTransport(new URL(url), options)
        : new StreamableHTTPClientTransport(new URL(url), options),
    )
  }
  if (command === undefined) return yield* new SystemError({ message: "it has neither a command nor a url" })
  const env = {
    ...Object.fromEntries(Object.entries((yield* Host).env).filter(([name]) => INHERITED.test(name))),
    ...config.env,
  }
  return childTransport(yield* (yield* Processes).spawn({ command, args, cwd, env }, "pipe"))
})

export const connect = Effect.fnUntraced(function* (
  config: McpServer,
  cwd: string,
): Effect.fn.Return<Server, SystemError, Host | Processes | Scope.Scope> {
  const transport = yield* openTransport(config, cwd)
  const client = new Client({ name: "hermes-headless", version: VERSION })
  const close = async (): Promise<void> => {
    if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession()
    await client.close()
  }
  yield* Effect.addFinalizer(() =>
    Effect.tryPromise(close).pipe(Effect.interruptible, Effect.timeout(CLOSE_MS), Effect.ignore),
  )

  const request = <A>(
    seconds: number,
    send: (options: { signal: AbortSignal; timeout: number }) => Promise<A>,
  ): Effect.Effect<A, SystemError> =>
    Effect.tryPromise({
      // The time-out below is the one that counts: it also covers what the SDK's does not, such as connecting.
      try: (signal) => send({ signal, timeout: 2 ** 31 - 1 }),
      catch: (error) => {
        const cause = error instanceof Error && error.cause ? messageOf(error.cause) : (transport.lastWords?.() ?? "")
        return new SystemError({
          message: [messageOf(error), oneLine(cause.slice(-400), 400)].filter(Boolean).join(": "),
        })
      },
    }).pipe(
      Effect.timeoutFail({
        duration: seconds * 1000,
        onTimeout: () => new SystemError({ message: `no answer in ${seconds} s` }),
      }),
    )

  // Over HTTP a dead server only breaks the stream, and the call would wait out its time-out. A ping tells at once.
  client.onerror = (error) => {
    if (config.url !== undefined && /disconnected/i.test(error.message)) client.ping().catch(() => client.close())
  }

  const tools = yield* request(config.connect_timeout ?? CONNECT_SECONDS, async (options) => {
    await client.connect(transport, options)
    const listed: Array<McpTool> = []
    for (
      let page = 0, cursor: string | undefined;
      client.getServerCapabilities()?.tools && (page === 0 || cursor);
      page++
    ) {
      if (page === MAX_PAGES) throw new Error("its list of tools never ends")
      const result = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema, options)
      listed.push(...result.tools)
      cursor = result.nextCursor
    }
    return listed
  })

  return {
    tools,
    call: (name, input) =>
      request(config.timeout ?? CALL_SECONDS, (options) =>
        client.request({ method: "tools/call", params: { name, arguments: input } }, CallToolResultSchema, options),
      ),
  }
})
