import type { Agent } from "node:https"
import * as OtlpSerialization from "@effect/opentelemetry/OtlpSerialization"
import * as OtlpTracer from "@effect/opentelemetry/OtlpTracer"
import * as HttpClient from "@effect/platform/HttpClient"
import type { HttpClientResponse } from "@effect/platform/HttpClientResponse"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Random from "effect/Random"
import type * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"
import { refusal } from "../domain/errors.ts"
import { IsTracing } from "../domain/span.ts"
import { VERSION } from "../domain/version.ts"
import type { Env, Host } from "../host/host.ts"
import { openHttpAgent } from "../host/http-agent.ts"
import { diagnose } from "../sinks/stdio.ts"

const FLUSH_MS = 1500

const headersOf = (text = ""): Record<string, string> =>
  Object.fromEntries(
    Array.from(new URLSearchParams(text.replaceAll("+", "%2B").replaceAll(",", "&")), ([name, value]) => [
      name.trim(),
      value.trim(),
    ]),
  )

const parentOf = (traceparent = ""): Tracer.ExternalSpan | undefined => {
  const [, traceId, spanId, flags = ""] =
    traceparent.trim().match(/^00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})$/) ?? []
  const sampled = Number.parseInt(flags, 16) % 2 === 1
  return traceId && spanId ? Tracer.externalSpan({ traceId, spanId, sampled }) : undefined
}

/** A run is one trace, so it is sampled once. */
const isSampled = (env: Env, parent: Tracer.ExternalSpan | undefined): Effect.Effect<boolean> => {
  const sampler = env.OTEL_TRACES_SAMPLER?.trim().toLowerCase() || "parentbased_always_on"
  if (parent && sampler.startsWith("parentbased_")) return Effect.succeed(parent.sampled)
  const ratio = sampler.endsWith("traceidratio") ? Number(env.OTEL_TRACES_SAMPLER_ARG || 1) : 1
  return Effect.map(Random.next, (draw) => !sampler.endsWith("always_off") && !(draw >= ratio))
}

const isTurnedOff = (env: Env): boolean =>
  env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || !/\botlp\b/i.test(env.OTEL_TRACES_EXPORTER || "otlp")

/** A client whose own requests are not traced. */
const clientOn = (agent: Agent): Effect.Effect<HttpClient.HttpClient> =>
  NodeHttpClient.make.pipe(
    Effect.provideService(NodeHttpClient.HttpAgent, {
      [NodeHttpClient.HttpAgentTypeId]: NodeHttpClient.HttpAgentTypeId,
      http: agent,
      https: agent,
    }),
    Effect.map(HttpClient.withTracerDisabledWhen(() => true)),
  )

/** The exporter keeps its failures to itself. This client tells of the last one, when the scope closes. */
const complaining = (client: HttpClient.HttpClient): Effect.Effect<HttpClient.HttpClient, never, Scope.Scope> =>
  Effect.gen(function* () {
    let problem: string | undefined
    yield* Effect.addFinalizer(() => Effect.sync(() => problem && diagnose(`warning: Traces were lost. ${problem}`)))
    const outcomeOf = (exit: Exit.Exit<HttpClientResponse, unknown>): string | undefined => {
      if (Exit.isSuccess(exit))
        return exit.value.status < 300 ? undefined : `The collector answered ${exit.value.status}.`
      return Exit.isInterrupted(exit) ? "The collector did not answer in time." : "The collector could not be reached."
    }
    return HttpClient.transformResponse(
      client,
      Effect.onExit((exit) =>
        Effect.sync(() => {
          problem = outcomeOf(exit)
        }),
      ),
    )
  })

const openTracer = Effect.fnUntraced(function* (
  env: Env,
): Effect.fn.Return<Tracer.Tracer, { readonly message: string }, Host | Scope.Scope> {
  // An empty variable counts as one that is not set.
  const setting = (name: string): string | undefined =>
    env[`OTEL_EXPORTER_OTLP_TRACES_${name}`] || env[`OTEL_EXPORTER_OTLP_${name}`]
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || `${setting("ENDPOINT")?.replace(/\/+$/, "")}/v1/traces`
  const protocol = setting("PROTOCOL")?.trim().toLowerCase() || "http/json"
  if (protocol !== "http/json" && protocol !== "http/protobuf")
    return yield* refusal(`The protocol must be http/protobuf or http/json (usually on port 4318), not ${protocol}.`)
  if (!/^https?:/i.test(url) || !URL.canParse(url))
    return yield* refusal("The OTLP endpoint must be an http:// or https:// address.")
  const client = yield* openHttpAgent(new URL(url), env).pipe(Effect.flatMap(clientOn), Effect.flatMap(complaining))
  const serviceName = env.OTEL_SERVICE_NAME || headersOf(env.OTEL_RESOURCE_ATTRIBUTES)["service.name"]
  return yield* OtlpTracer.make({
    url,
    headers: headersOf(setting("HEADERS")),
    resource: { serviceName: serviceName || "hermes-headless", serviceVersion: VERSION },
    shutdownTimeout: FLUSH_MS,
  }).pipe(
    Effect.provideService(HttpClient.HttpClient, client),
    Effect.provide(protocol === "http/json" ? OtlpSerialization.layerJson : OtlpSerialization.layerProtobuf),
    Effect.catchAllDefect(() => refusal("An OTEL_ variable can't be read.")),
  )
})

/** Exports the spans of `work` over OTLP/HTTP. A collector that is down or misconfigured never changes the outcome. */
export const withTracing = <A, E, R>(work: Effect.Effect<A, E, R>, env: Env): Effect.Effect<A, E, R | Host> =>
  Effect.scoped(
    Effect.gen(function* () {
      const parent = parentOf(env.TRACEPARENT)
      if (isTurnedOff(env) || !(yield* isSampled(env, parent))) return yield* work
      const tracer = yield* Effect.either(openTracer(env))
      if (Either.isLeft(tracer)) {
        diagnose(`warning: No traces are sent. ${tracer.left.message}`)
        return yield* work
      }
      const underParent = parent ? Effect.withParentSpan(work, { ...parent, sampled: true }) : work
      return yield* Effect.provideService(Effect.withTracer(underParent, tracer.right), IsTracing, true)
    }),
  )
