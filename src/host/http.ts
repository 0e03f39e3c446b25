import type { Agent, IncomingMessage } from "node:http"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { Http } from "./http-agent.ts"

// Not `HttpClient`: its request values, Stream and fibers would be a fifth of every step.

/** A request got no answer, or its connection broke. */
export class TransportError extends Data.TaggedError("TransportError")<{ readonly cause: unknown }> {}

export interface HttpRequest {
  readonly url: URL
  readonly headers: Readonly<Record<string, string>>
  /** With a body it is a POST. */
  readonly body?: Uint8Array | undefined
}

export interface HttpResponse {
  readonly status: number
  readonly headers: Readonly<Record<string, string | undefined>>
  /** All of the body that has come since the last pull, or `undefined` at its end. Until it is pulled, the sender waits. */
  readonly pull: Effect.Effect<Buffer | undefined, TransportError>
}

const responseOf = (message: IncomingMessage): HttpResponse => {
  const changed = Effect.unsafeMakeLatch()
  const wake = (): void => changed.unsafeOpen()
  message.on("readable", wake).on("close", wake)
  const pull: HttpResponse["pull"] = Effect.suspend(() => {
    changed.unsafeClose()
    const chunk: Buffer | null = message.read()
    if (chunk) return Effect.succeed(chunk)
    // Only once it is closed is its connection free for the next request.
    if (!message.destroyed) return changed.whenOpen(pull)
    return message.complete ? Effect.succeed(undefined) : new TransportError({ cause: message.errored })
  })
  const headers = Object.fromEntries(Object.entries(message.headers).map(([name, value]) => [name, String(value)]))
  return { status: message.statusCode ?? 0, headers, pull }
}

/** Sends a request, and has `use` read the response. A connection whose response is left unread is dropped. */
export const exchange = <A, E, R>(
  agent: Agent,
  { url, headers, body }: HttpRequest,
  use: (response: HttpResponse) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E | TransportError, R> =>
  Effect.acquireUseRelease(
    Effect.try({
      try: () => Http.request(url, { agent, headers, method: body ? "POST" : "GET" }),
      catch: (cause) => new TransportError({ cause }),
    }),
    (request) =>
      Effect.flatMap(
        Effect.async<HttpResponse, TransportError>((resume) => {
          request.on("error", (cause) => resume(new TransportError({ cause })))
          request.on("response", (message) => resume(Effect.succeed(responseOf(message)))).end(body)
        }),
        use,
      ),
    (request) => Effect.sync(() => request.destroy()),
  )

/** The body, or its first `limit` bytes and a little more. */
export const readUpTo = Effect.fnUntraced(function* <E>(
  pull: Effect.Effect<Buffer | undefined, E>,
  limit: number,
): Effect.fn.Return<Buffer, E> {
  const chunks: Array<Buffer> = []
  for (let size = 0; size <= limit; ) {
    const chunk = yield* pull
    if (!chunk) break
    chunks.push(chunk)
    size += chunk.length
  }
  return Buffer.concat(chunks)
})
