import type { Agent } from "node:http"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Endpoint } from "../config/endpoint.ts"
import type { Failure } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { classifyTransport } from "./classify.ts"
import { MaybeCount, maybe } from "./dialects/dialect.ts"
import { readSmallBody, send, withPath } from "./http.ts"

const SECONDS = 10

const isList = Schema.is(
  Schema.Struct({
    data: Schema.NonEmptyArray(
      Schema.Struct({
        id: Schema.String,
        // The window, as vLLM and llama.cpp give it.
        max_model_len: MaybeCount,
        meta: maybe(Schema.Struct({ n_ctx: MaybeCount })),
      }),
    ),
  }),
)

/** The endpoint with the first model that its server lists. */
export const withServedModel = Effect.fnUntraced(function* (
  endpoint: Endpoint,
  agent: Agent,
  headers: Readonly<Record<string, string>>,
): Effect.fn.Return<Endpoint, Failure> {
  const unknown = badConfig(`No model is named, and ${endpoint.url.host} did not list one. Name one with -m.`)
  const list = yield* send(
    agent,
    { url: withPath(endpoint.url, (path) => `${path}/models`), headers },
    readSmallBody,
  ).pipe(
    Effect.catchTag("TransportError", ({ cause }) => Effect.fail(classifyTransport(cause, endpoint.url))),
    Effect.timeoutFail({ duration: SECONDS * 1000, onTimeout: () => unknown }),
  )
  if (!isList(list)) return yield* unknown
  const [{ id, max_model_len, meta }] = list.data
  return {
    ...endpoint,
    model: id,
    contextLength: endpoint.contextLength ?? (max_model_len || meta?.n_ctx || undefined),
  }
})
