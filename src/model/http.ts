import type { Agent } from "node:http"
import * as Effect from "effect/Effect"
import { badConfig, type Failure } from "../domain/failure.ts"
import { parseJson } from "../domain/json.ts"
import { MIB } from "../domain/limits.ts"
import { VERSION } from "../domain/version.ts"
import type { HttpRequest, HttpResponse, TransportError } from "../host/http.ts"
import { exchange, readUpTo } from "../host/http.ts"
import { classifyError } from "./classify.ts"

const MAX_REDIRECTS = 3

/** The base URL with another path, and its own query. */
export const withPath = (base: URL, path: (basePath: string) => string): URL =>
  Object.assign(new URL(base), { pathname: path(base.pathname.replace(/\/+$/, "")) })

/** A short body as JSON, or as text if it isn't. What broke off or ran long is as good as it came. */
export const readSmallBody = ({ pull }: HttpResponse): Effect.Effect<unknown> =>
  Effect.map(
    readUpTo(
      Effect.orElseSucceed(pull, () => undefined),
      MIB,
    ),
    (bytes) => parseJson(bytes.toString()) ?? bytes.toString(),
  )

/** Has `use` read a 2xx response. Any other is the failure that it stands for. */
export const send = <A, R>(
  agent: Agent,
  { url: first, headers: given, body }: HttpRequest,
  use: (response: HttpResponse) => Effect.Effect<A, Failure | TransportError, R>,
): Effect.Effect<A, Failure | TransportError, R> => {
  const headers = {
    "user-agent": `hermes-headless/${VERSION}`,
    ...given,
    ...(body && { "content-type": "application/json", "content-length": String(body.length) }),
  }
  const sendTo = (url: URL, redirects: number): Effect.Effect<A, Failure | TransportError, R> =>
    exchange(agent, { url, headers, body }, (response) => {
      const { status } = response
      if (status < 300) return use(response)
      return Effect.flatMap(readSmallBody(response), (text) => {
        if (status >= 400) return classifyError({ status, headers: response.headers, body: text })
        const location = response.headers.location ?? ""
        const target = URL.canParse(location, url.href) ? new URL(location, url) : url
        // The key and the prompt go to the configured origin only.
        return target.origin === first.origin && (status === 307 || status === 308) && redirects < MAX_REDIRECTS
          ? sendTo(target, redirects + 1)
          : badConfig(
              `The provider redirects to ${target.origin}${target.pathname}, which is not followed. Check the base URL.`,
            )
      })
    })
  return sendTo(first, 0)
}
