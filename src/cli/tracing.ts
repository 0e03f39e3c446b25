import * as OtlpSerialization from "@effect/opentelemetry/OtlpSerialization"
import * as OtlpTracer from "@effect/opentelemetry/OtlpTracer"
import * as HttpClient from "@effect/platform/HttpClient"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Tracer from "effect/Tracer"
import { IsTracing } from "../domain/span.ts"
import { VERSION } from "../domain/version.ts"
import type { Env, Host } from "../host/host.ts"
import { makeHttpClient } from "../host/http-client.ts"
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
  const [, traceId, spanId] = traceparent.trim().match(/^00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}$/) ?? []
  return traceId && spanId ? Tracer.externalSpan({ traceId, spanId }) : undefined
}

/** Exports the spans of `work` over OTLP/HTTP. A collector that is down or misconfigured never changes the outcome. */
export const withTracing = <A, E, R>(work: Effect.Effect<A, E, R>, env: Env): Effect.Effect<A, E, R | Host> =>
  Effect.scoped(
    Effect.gen(function* () {
      if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return yield* work
      const url =
        env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || `${env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/+$/, "")}/v1/traces`
      const client =
        /^https?:/i.test(url) && URL.canParse(url) ? yield* Effect.either(makeHttpClient(new URL(url), env)) : undefined
      if (!client || Either.isLeft(client)) {
        diagnose(
          `warning: No traces are sent. ${client?.left.message ?? "The OTLP endpoint must be an http:// or https:// address."}`,
        )
        return yield* work
      }
      const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? env.OTEL_EXPORTER_OTLP_PROTOCOL
      const tracer = yield* OtlpTracer.make({
        url,
        headers: headersOf(env.OTEL_EXPORTER_OTLP_TRACES_HEADERS ?? env.OTEL_EXPORTER_OTLP_HEADERS),
        resource: { serviceName: env.OTEL_SERVICE_NAME || "hermes-headless", serviceVersion: VERSION },
        shutdownTimeout: FLUSH_MS,
      }).pipe(
        Effect.provideService(HttpClient.HttpClient, client.right),
        Effect.provide(protocol === "http/protobuf" ? OtlpSerialization.layerProtobuf : OtlpSerialization.layerJson),
        Effect.catchAllDefect(() => Effect.tracer),
      )
      const parent = parentOf(env.TRACEPARENT)
      return yield* Effect.provideService(
        Effect.withTracer(parent ? Effect.withParentSpan(work, parent) : work, tracer),
        IsTracing,
        true,
      )
    }),
  )
