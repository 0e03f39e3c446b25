import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import * as SynchronizedRef from "effect/SynchronizedRef"
import { Masker } from "../../config/mask.ts"
import type { McpServer } from "../../config/schema.ts"
import type { Settings } from "../../config/settings.ts"
import type { Cancellation } from "../../domain/cancellation.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError } from "../../domain/errors.ts"
import { messageOf } from "../../domain/failure.ts"
import { clip, lastCodePoints, oneLine } from "../../domain/text.ts"
import { VERSION } from "../../domain/version.ts"
import type { Host } from "../../host/host.ts"
import type { Processes } from "../../host/processes.ts"
import type { Arguments } from "../arguments.ts"
import { endSession, httpTransports, isSessionExpired } from "./http.ts"
import { startServer } from "./stdio.ts"

// Tools and results are handed on undecoded: the SDK would refuse a whole list, or a whole result, for one odd part.

export interface Server {
  readonly tools: ReadonlyArray<unknown>
  readonly instructions: string | undefined
  readonly call: (name: string, input: Arguments) => Effect.Effect<unknown, SystemError>
}

export type ServerServices = Settings | Masker | Host | Processes | Cancellation | Scope.Scope

const CONNECT_SECONDS = 60
const CALL_SECONDS = 300
const CLOSE_MS = 500
const MAX_PAGES = 1000

class RequestFailed extends Data.TaggedError("RequestFailed")<{ readonly cause: unknown }> {}

/** Our own time-out is the one that counts: it also covers what the SDK's does not, such as connecting. */
const attempt = <A>(
  send: (options: { signal: AbortSignal; timeout: number }) => Promise<A>,
): Effect.Effect<A, RequestFailed> =>
  Effect.tryPromise({
    try: (signal) => send({ signal, timeout: 2 ** 31 - 1 }),
    catch: (cause) => new RequestFailed({ cause }),
  })

const request = (client: Client, method: string, params: Arguments): Effect.Effect<unknown, RequestFailed> =>
  attempt((options) => client.request({ method, params }, ResultSchema, options))

const openClient = Effect.fnUntraced(function* (
  transport: Transport,
): Effect.fn.Return<Client, RequestFailed, Scope.Scope> {
  const client = new Client({ name: "hermes-headless", version: VERSION })
  yield* Effect.addFinalizer(() =>
    attempt(() => endSession(transport)).pipe(
      Effect.interruptible,
      Effect.timeout(CLOSE_MS),
      Effect.ignore,
      Effect.zipRight(Effect.ignore(attempt(() => client.close()))),
    ),
  )
  // Over HTTP a dead server only breaks the stream, and the call would wait out its time-out. A ping tells at once.
  client.onerror = ({ message }) => {
    if (/disconnected|^SSE error/i.test(message)) client.ping().catch(() => client.close())
  }
  yield* attempt((options) => client.connect(transport, options))
  return client
})

const decodePage = Schema.decodeUnknown(
  Schema.Struct({ tools: Schema.Array(Schema.Unknown), nextCursor: Schema.optional(Schema.NullOr(Schema.String)) }),
)

const listTools = Effect.fnUntraced(function* (client: Client): Effect.fn.Return<Array<unknown>, RequestFailed> {
  const listed: Array<unknown> = []
  if (!client.getServerCapabilities()?.tools) return listed
  let cursor: string | undefined
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = yield* Effect.mapError(
      decodePage(yield* request(client, "tools/list", { cursor })),
      () => new RequestFailed({ cause: "its list of tools is not one" }),
    )
    listed.push(...page.tools)
    if (!page.nextCursor) return listed
    cursor = page.nextCursor
  }
  return yield* new RequestFailed({ cause: "its list of tools never ends" })
})

export const connect = Effect.fnUntraced(function* (
  config: McpServer,
  cwd: string,
): Effect.fn.Return<Server, SystemError, ServerServices> {
  const scope = yield* Effect.scope
  const { text: mask } = yield* Masker
  const source = config.url === undefined ? yield* startServer(config, cwd) : yield* httpTransports(config.url, config)
  const isRemote = typeof source === "function"
  const open = Effect.suspend(() => Scope.extend(openClient(isRemote ? source() : source), scope))

  const within = <A>(seconds: number, work: Effect.Effect<A, RequestFailed>): Effect.Effect<A, SystemError> =>
    work.pipe(
      Effect.mapError(({ cause }) => {
        // Masked before the cut, which could leave half of a secret that no later masking would know.
        const lastWords = isRemote ? "" : oneLine(lastCodePoints(mask(source.lastWords()), 400), 400)
        return systemError([clip(mask(messageOf(cause)), 2000), lastWords].filter(Boolean).join(": "))
      }),
      Effect.timeoutFail({ duration: seconds * 1000, onTimeout: () => systemError(`no answer in ${seconds} s`) }),
    )

  const { first, tools } = yield* within(
    config.connect_timeout ?? CONNECT_SECONDS,
    Effect.flatMap(open, (client) => Effect.map(listTools(client), (listed) => ({ first: client, tools: listed }))),
  )

  const current = yield* SynchronizedRef.make(first)
  /** Calls that run side by side share one new session. */
  const renewed = (stale: Client): Effect.Effect<Client, RequestFailed> =>
    SynchronizedRef.updateAndGetEffect(current, (client) => (client === stale ? open : Effect.succeed(client)))

  const call = Effect.fnUntraced(function* (name: string, input: Arguments) {
    const send = (client: Client): Effect.Effect<unknown, RequestFailed> =>
      request(client, "tools/call", { name, arguments: input })
    const client = yield* current
    const sendAnew = Effect.flatMap(renewed(client), send)
    if (isRemote && !client.transport) return yield* sendAnew
    return yield* Effect.catchIf(
      send(client),
      ({ cause }) => isSessionExpired(cause),
      () => sendAnew,
    )
  })

  return {
    tools,
    instructions: first.getInstructions(),
    call: (name, input) => within(config.timeout ?? CALL_SECONDS, call(name, input)),
  }
})
