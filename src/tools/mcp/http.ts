import { once } from "node:events"
import type { Agent, IncomingMessage } from "node:http"
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js"
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { McpServer } from "../../config/schema.ts"
import { Settings } from "../../config/settings.ts"
import type { SystemError } from "../../domain/errors.ts"
import { systemError } from "../../domain/errors.ts"
import { VERSION } from "../../domain/version.ts"
import type { Host } from "../../host/host.ts"
import { Http, openHttpAgent } from "../../host/http-agent.ts"

const WITHOUT_BODY = [202, 204, 205, 304]

const toResponse = (answer: IncomingMessage): Response => {
  const { statusCode: status = 500, statusMessage: statusText, headersDistinct } = answer
  const headers = Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [
    name,
    values.join(", "),
  ])
  const hasBody = !WITHOUT_BODY.includes(status)
  if (!hasBody) answer.resume()
  return new Response(hasBody ? answer : null, { status, statusText, headers })
}

/** Node's own `fetch` knows neither our proxy nor our authorities, and gives up on any answer after 300 s. */
const fetchBy =
  (agents: Readonly<Record<string, Agent>>): FetchLike =>
  async (target, { method, headers, body, signal } = {}) => {
    const url = new URL(target)
    const request = Http.request(url, {
      method,
      headers: { "user-agent": `hermes-headless/${VERSION}`, ...Object.fromEntries(new Headers(headers)) },
      agent: agents[url.protocol],
      signal: signal ?? undefined,
    })
    // An error after the answer has begun reaches the SDK through the body.
    request.on("error", () => {}).end(typeof body === "string" ? body : undefined)
    const [answer] = await once(request, "response")
    return toResponse(answer)
  }

/** Makes a transport for each session with the server. The SDK follows redirects only within the origin, or to its HTTPS. */
export const httpTransports = Effect.fnUntraced(function* (
  address: string,
  { headers, transport }: McpServer,
): Effect.fn.Return<() => Transport, SystemError, Settings | Host | Scope.Scope> {
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    return yield* systemError("its url is not an http:// or https:// address")
  const { env } = yield* Settings
  const url = new URL(address)
  const open = (origin: URL): Effect.Effect<Agent, SystemError, Host | Scope.Scope> =>
    Effect.mapError(openHttpAgent(origin, env), ({ message }) => systemError(message))
  const agents = { "https:": yield* open(new URL(`https://${url.host}`)), [url.protocol]: yield* open(url) }
  const options = { requestInit: { headers }, fetch: fetchBy(agents) }
  return () =>
    transport === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options)
})

/** The server has forgotten our session, and so did not run the request. The protocol says 404; many servers say 400. */
export const isSessionExpired = (error: unknown): boolean =>
  error instanceof StreamableHTTPError && (error.code === 404 || (error.code === 400 && /session/i.test(error.message)))

export const endSession = async (transport: Transport): Promise<void> => {
  if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession()
}
