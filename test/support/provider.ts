import { once } from "node:events"
import * as http from "node:http"
import * as https from "node:https"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { type DialectName, framesOf, type Spoken, toolTrafficOf } from "./wire.ts"

export interface Reply extends Spoken {
  /** How the stream goes wrong after its content, or "whole" for a reply that is not streamed. */
  fault?: "close" | "reset" | "stall" | "error" | "whole"
  status?: number
  headers?: Record<string, string>
  /** Sent in place of a reply. */
  body?: unknown
}

const dialectAt = (path: string): DialectName =>
  path.includes("/messages")
    ? "anthropic_messages"
    : path.includes("/responses")
      ? "codex_responses"
      : "chat_completions"

const describe = (request: http.IncomingMessage, bytes: Buffer) => {
  const text = bytes.toString()
  const body = JSON.parse(text)
  const { calls, results } = toolTrafficOf(body)
  const tools: Array<string> = (body.tools ?? []).map((tool) => tool.function?.name ?? tool.name)
  const isPaired = calls.join() === results.map(({ id }) => id).join() && new Set(calls).size === calls.length
  return {
    url: request.url,
    headers: request.headers,
    text,
    body,
    tools,
    isPaired,
    results: results.map((result) => result.text),
  }
}

export type Request = ReturnType<typeof describe>
export type Script = Array<Reply> | ((request: Request, number: number) => Reply | Promise<Reply>)

const answer = (response: http.ServerResponse, reply: Reply, dialect: DialectName, number: number) => {
  if (reply.status || reply.body !== undefined) {
    const body = reply.body ?? { error: { message: "Scripted failure." } }
    return response
      .writeHead(reply.status ?? 200, reply.headers)
      .end(typeof body === "string" ? body : JSON.stringify(body))
  }
  const { content, closing, error, whole } = framesOf[dialect](reply, number)
  if (reply.fault === "whole") return response.end(JSON.stringify(whole))
  response.writeHead(200, { "content-type": "text/event-stream" })
  const stream = content.concat(reply.fault === "error" ? error : reply.fault ? [] : closing).join("")
  if (reply.fault === "stall") return response.write(stream)
  return reply.fault === "reset"
    ? response.write(stream, () => setTimeout(() => response.socket?.resetAndDestroy(), 40))
    : response.end(stream)
}

/**
 * A model provider on loopback that plays a script, whose last reply repeats. Like a real one, it refuses a history
 * whose calls and results don't pair up. With `isBlind` it doesn't read requests, so that a benchmark times the client.
 */
export const startProvider = async (script: Script, options: { tls?: https.ServerOptions; isBlind?: boolean } = {}) => {
  const requests: Array<Request> = []
  const stats = { connections: 0, calls: 0 }
  const handle = async (request: http.IncomingMessage, response: http.ServerResponse) => {
    if (request.method === "GET") return response.end('{"data":[{"id":"listed-model","meta":{"n_ctx":32768}}]}')
    const bytes = await (options.isBlind ? once(request.resume(), "end") : buffer(request)).catch(() => undefined)
    if (!bytes) return undefined
    const seen = Buffer.isBuffer(bytes) ? describe(request, bytes) : undefined
    if (seen && !seen.isPaired) return response.writeHead(400).end('{"error":"tool calls and results do not pair up"}')
    if (seen) requests.push(seen)
    const number = stats.calls++
    const reply = Array.isArray(script) ? script[Math.min(number, script.length - 1)] : await script(seen, number)
    return answer(response, reply, dialectAt(request.url), number)
  }
  const server = options.tls ? https.createServer(options.tls, handle) : http.createServer(handle)
  server.on("connection", () => stats.connections++)
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = server.address() as AddressInfo
  const close = () => {
    server.closeAllConnections()
    server.close()
  }
  return { url: `${options.tls ? "https" : "http"}://127.0.0.1:${port}/v1`, port, requests, stats, close }
}

export const call = (name: string, args: unknown): Reply => ({ calls: [{ name, args }] })
export const shell = (command: string, more = {}): Reply => call("terminal", { command, ...more })
export const DONE: Reply = { text: "Finished." }
