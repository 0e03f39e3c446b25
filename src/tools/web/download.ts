import type { LookupAddress } from "node:dns"
import type { LookupFunction } from "node:net"
import type { HttpClientError } from "@effect/platform/HttpClientError"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { InitFailed } from "../../domain/failure.ts"
import { messageOf } from "../../domain/failure.ts"
import { MIB } from "../../domain/limits.ts"
import { oneLine } from "../../domain/text.ts"
import { VERSION } from "../../domain/version.ts"
import type { Env, Host } from "../../host/host.ts"
import { makeHttpClient } from "../../host/http-client.ts"
import { hostOf } from "../../host/url.ts"
import { ToolError } from "../tool.ts"

export interface Network {
  readonly env: Env
  readonly lookUp: (host: string) => Promise<ReadonlyArray<LookupAddress>>
  /** Left out, every address is allowed. */
  readonly isAllowed?: ((address: string) => boolean) | undefined
}

export interface Download {
  /** After redirects. */
  readonly url: URL
  readonly contentType: string
  readonly bytes: Buffer
  readonly isCut: boolean
}

const MAX_BYTES = 3 * MIB
const MAX_REDIRECTS = 10
const SECONDS = 30
const HEADERS = {
  accept: "text/markdown, text/html;q=0.9, */*;q=0.5",
  "accept-encoding": "identity",
  "user-agent": `hermes-headless/${VERSION}`,
}

const refused = (message: string): ToolError => new ToolError({ message })

/** Checks where the host is, and gives a lookup that leads there, since DNS might give another answer the next time. */
const pinned = Effect.fnUntraced(function* (
  url: URL,
  { lookUp, isAllowed }: Network,
): Effect.fn.Return<LookupFunction | undefined, ToolError> {
  if (!isAllowed) return undefined
  const addresses = yield* Effect.tryPromise({
    try: () => lookUp(hostOf(url)),
    catch: (error) => refused(`The address of ${url.hostname} can't be found (${messageOf(error)}).`),
  })
  const [first] = addresses
  if (!first || !addresses.every(({ address }) => isAllowed(address)))
    return yield* refused(`${url.hostname} is a private address, and web.allow_private is not set.`)
  return (_, { all }, answer) =>
    setImmediate(() => (all ? answer(null, [...addresses]) : answer(null, first.address, first.family)))
})

const failed = (error: HttpClientError | InitFailed): ToolError => refused(messageOf(error.cause ?? error))

/** One request. A redirect gives its target. */
const get = Effect.fnUntraced(function* (
  url: URL,
  network: Network,
): Effect.fn.Return<Download | string, ToolError, Host | Scope.Scope> {
  const client = yield* Effect.mapError(makeHttpClient(url, network.env, yield* pinned(url, network)), failed)
  const { status, headers, stream } = yield* Effect.mapError(client.get(url, { headers: HEADERS }), failed)
  if (status >= 300 && status < 400 && headers.location) return headers.location
  if (status >= 300) return yield* refused(`The server answered ${status}.`)
  const chunks: Array<Uint8Array> = []
  let size = 0
  const keep = (chunk: Uint8Array): Effect.Effect<boolean> =>
    Effect.sync(() => {
      chunks.push(chunk)
      size += chunk.length
      return size <= MAX_BYTES
    })
  yield* Effect.mapError(Stream.runForEachWhile(stream, keep), failed)
  const bytes = Buffer.concat(chunks, Math.min(size, MAX_BYTES))
  return { url, contentType: headers["content-type"] ?? "", bytes, isCut: size > MAX_BYTES }
}, Effect.scoped)

/** Follows redirects by hand, so that each one's address is checked. */
export const download = Effect.fnUntraced(
  function* (address: string, network: Network): Effect.fn.Return<Download, ToolError, Host> {
    let [target, base]: [string, string | undefined] = [address, undefined]
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const url: URL | undefined = URL.canParse(target, base) ? new URL(target, base) : undefined
      if (!url || !/^https?:$/.test(url.protocol))
        return yield* refused(`${oneLine(target, 200)} is not an http:// or https:// address.`)
      const answer: Download | string = yield* get(url, network)
      if (typeof answer !== "string") return answer
      ;[target, base] = [answer, url.href]
    }
    return yield* refused("It redirects too many times.")
  },
  Effect.timeoutFail({ duration: SECONDS * 1000, onTimeout: () => refused(`No whole answer came in ${SECONDS} s.`) }),
)
