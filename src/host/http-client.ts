import type { LookupFunction } from "node:net"
import * as HttpClient from "@effect/platform/HttpClient"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { InitFailed } from "../domain/failure.ts"
import type { Env, Host } from "./host.ts"
import { openHttpAgent } from "./http-agent.ts"

export { openHttpAgent }

/** A client for one origin, which keeps its connection alive and adds no tracing header. */
export const makeHttpClient = Effect.fnUntraced(function* (
  url: URL,
  env: Env,
  lookup?: LookupFunction,
): Effect.fn.Return<HttpClient.HttpClient, InitFailed, Host | Scope.Scope> {
  const agent = yield* openHttpAgent(url, env, lookup)
  const client = yield* Effect.provideService(NodeHttpClient.make, NodeHttpClient.HttpAgent, {
    [NodeHttpClient.HttpAgentTypeId]: NodeHttpClient.HttpAgentTypeId,
    http: agent,
    https: agent,
  })
  return HttpClient.withTracerDisabledWhen(client, () => true)
})
