import * as HttpBody from "@effect/platform/HttpBody"
import type * as HttpClient from "@effect/platform/HttpClient"
import type { ResponseError } from "@effect/platform/HttpClientError"
import * as HttpClientRequest from "@effect/platform/HttpClientRequest"
import type { HttpClientResponse } from "@effect/platform/HttpClientResponse"
import * as Channel from "effect/Channel"
import type * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { badConfig, type Failure } from "../domain/failure.ts"
import { parseJson } from "../domain/json.ts"
import { MIB } from "../domain/limits.ts"
import { VERSION } from "../domain/version.ts"
import { classifyError, classifyTransport } from "./classify.ts"

export interface HttpRequest {
  readonly url: URL
  readonly headers: Readonly<Record<string, string>>
  /** With a body it is a POST. */
  readonly body?: Uint8Array
  /** Whether this host has answered an earlier request. */
  readonly hasAnswered?: boolean
}

const MAX_REDIRECTS = 3

/** The base URL with another path, and its own query. */
export const withPath = (base: URL, path: (basePath: string) => string): URL =>
  Object.assign(new URL(base), { pathname: path(base.pathname.replace(/\/+$/, "")) })

/** Hands over the body as it arrives. Pulling takes less than half the fiber steps of `Stream.runForEachChunk`. */
export const readBody = <E>(
  response: HttpClientResponse,
  consume: (chunks: Chunk.Chunk<Uint8Array>) => Effect.Effect<void, E>,
): Effect.Effect<void, E | ResponseError> =>
  Effect.scopedWith(
    Effect.fnUntraced(function* (scope) {
      const pull = yield* Channel.toPullIn(Stream.toChannel(response.stream), scope)
      for (let next = yield* pull; next._tag === "Right"; next = yield* pull) yield* consume(next.right)
    }),
  )

/** A short body as JSON, or as text if it isn't. What broke off or ran long is as good as it came. */
export const readSmallBody = (response: HttpClientResponse): Effect.Effect<unknown> =>
  Effect.suspend(() => {
    const chunks: Array<Uint8Array> = []
    let size = 0
    const read = Stream.runForEachWhile(response.stream, (chunk) =>
      Effect.sync(() => {
        chunks.push(chunk)
        size += chunk.length
        return size < MIB
      }),
    )
    return Effect.map(Effect.ignore(read), () => {
      const text = Buffer.concat(chunks).toString()
      return parseJson(text) ?? text
    })
  })

/** A 2xx response, or the failure that any other outcome stands for. */
export const send = Effect.fnUntraced(function* (
  client: HttpClient.HttpClient,
  { url: first, headers, body, hasAnswered }: HttpRequest,
): Effect.fn.Return<HttpClientResponse, Failure> {
  const options = { headers: { "user-agent": `hermes-headless/${VERSION}`, ...headers } }
  for (let url = first, redirects = 0; ; redirects++) {
    const request = body
      ? HttpClientRequest.post(url, { ...options, body: HttpBody.uint8Array(body, "application/json") })
      : HttpClientRequest.get(url, options)
    const response = yield* Effect.mapError(client.execute(request), ({ cause }) =>
      classifyTransport(cause, first, hasAnswered),
    )
    const { status } = response
    if (status < 300) return response
    const text = yield* readSmallBody(response)
    if (status >= 400) return yield* classifyError({ status, headers: response.headers, body: text })
    const location = response.headers.location ?? ""
    const target: URL = URL.canParse(location, url.href) ? new URL(location, url) : url
    // The key and the prompt go to the configured origin only.
    if (target.origin !== first.origin || (status !== 307 && status !== 308) || redirects === MAX_REDIRECTS)
      return yield* badConfig(
        `The provider redirects to ${target.origin}${target.pathname}, which is not followed. Check the base URL.`,
      )
    url = target
  }
})
