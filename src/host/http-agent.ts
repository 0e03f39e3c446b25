import * as fs from "node:fs"
import type { Agent, AgentOptions } from "node:https"
import type { LookupFunction } from "node:net"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { trying } from "../domain/errors.ts"
import { badConfig, type InitFailed, messageOf } from "../domain/failure.ts"
import type { Env, HostService } from "./host.ts"
import { Host, resolvePath } from "./host.ts"

/** Not an `import`, which on Node 24 loads all of undici with it. */
export const Http: typeof import("node:http") = process.getBuiltinModule("node:http")

/** Every agent has `options`, but Node's types show them for HTTPS alone, and @effect/platform wants that kind. */
class PlainAgent extends Http.Agent {
  declare options: AgentOptions
}

const AUTHORITIES_AT_BOOT = process.env.NODE_EXTRA_CA_CERTS

/** Node reads `NODE_EXTRA_CA_CERTS` only as it boots, so one from the home's `.env` is ours to load. */
const privateAuthorities = (env: Env, host: HostService): Array<string> | undefined => {
  const path = env.NODE_EXTRA_CA_CERTS
  if (!path || path === AUTHORITIES_AT_BOOT) return undefined
  try {
    return [
      ...process.getBuiltinModule("node:tls").rootCertificates,
      fs.readFileSync(resolvePath(host, host.cwd, path), "utf8"),
    ]
  } catch (error) {
    throw new Error(`NODE_EXTRA_CA_CERTS can't be read: ${messageOf(error)}.`)
  }
}

const newHttpAgent = Effect.fnUntraced(function* (
  url: URL,
  env: Env,
  lookup?: LookupFunction,
): Effect.fn.Return<Agent, InitFailed, Host> {
  const host = yield* Host
  const isSecure = url.protocol === "https:"
  const options = {
    keepAlive: true,
    ca: isSecure ? yield* trying(badConfig, () => privateAuthorities(env, host)) : undefined,
  }
  if (Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])) {
    const { proxyAgent } = yield* Effect.promise(() => import("./proxy.ts"))
    const agent = yield* trying(badConfig, () => proxyAgent(url, env, options))
    if (agent) return agent
  }
  const direct = lookup ? { ...options, lookup } : options
  return new (isSecure ? process.getBuiltinModule("node:https").Agent : PlainAgent)(direct)
})

/** Connections to one origin, by the proxy and the authorities that `env` names. `lookup` stands in for DNS on direct ones. */
export const openHttpAgent = (
  url: URL,
  env: Env,
  lookup?: LookupFunction,
): Effect.Effect<Agent, InitFailed, Host | Scope.Scope> =>
  Effect.acquireRelease(newHttpAgent(url, env, lookup), (agent) => Effect.sync(() => agent.destroy()))
