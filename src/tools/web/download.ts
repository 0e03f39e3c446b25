import type { LookupAddress } from "node:dns"
import type { LookupFunction } from "node:net"
import * as Effect from "effect/Effect"
import { messageOf } from "../../domain/failure.ts"
import { MIB } from "../../domain/limits.ts"
import { oneLine } from "../../domain/text.ts"
import { VERSION } from "../../domain/version.ts"
import type { Env, Host } from "../../host/host.ts"
import { exchange, type HttpResponse, readUpTo, type TransportError } from "../../host/http.ts"
import { openHttpAgent } from "../../host/http-agent.ts"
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

const readPage = Effect.fnUntraced(function* (
  url: URL,
  { status, headers, pull }: HttpResponse,
): Effect.fn.Return<Download | string, ToolError | TransportError> {
  if (status >= 300 && status < 400 && headers.location) return headers.location
  if (status >= 300) return yield* refused(`The server answered ${status}.`)
  const { "content-encoding": encoding = "identity" } = headers
  if (/gzip|deflate|br|zstd/i.test(encoding))
    return yield* refused(`It came compressed (${encoding}), though we asked for it plain.`)
  const body = yield* readUpTo(pull, MAX_BYTES)
  const contentType = headers["content-type"] ?? ""
  return { url, contentType, bytes: body.subarray(0, MAX_BYTES), isCut: body.length > MAX_BYTES }
})

/** One request. A redirect gives its target. */
const get = (url: URL, network: Network): Effect.Effect<Download | string, ToolError, Host> =>
  pinned(url, network).pipe(
    Effect.flatMap((lookup) => openHttpAgent(url, network.env, lookup)),
    Effect.flatMap((agent) => exchange(agent, { url, headers: HEADERS }, (response) => readPage(url, response))),
    Effect.catchTags({
      InitFailed: ({ message }) => refused(message),
      TransportError: ({ cause }) => refused(messageOf(cause)),
    }),
    Effect.scoped,
  )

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
