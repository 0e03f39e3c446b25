import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import type { Endpoint } from "../config/endpoint.ts"
import { fallbackEntries, resolveEndpoint, withModel } from "../config/endpoint.ts"
import type { Masker } from "../config/mask.ts"
import type { ModelEntry } from "../config/schema.ts"
import type { Settings } from "../config/settings.ts"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import type { Host } from "../host/host.ts"
import { liveModel } from "./live.ts"
import type { ModelService } from "./model.ts"
import type { Provider } from "./provider.ts"
import { openProvider } from "./provider.ts"

export interface OpenModel {
  readonly service: ModelService
  readonly provider: string
  readonly model: string
}

/** Another model than the config's own, for a sub-agent or a judge. With no provider, it is at the config's. */
export interface ModelChoice {
  readonly model: string
  readonly provider?: string | undefined
}

const catalogue = Effect.promise(() => import("./catalogue/catalogue.ts"))

const entryFor = (configured: ModelEntry, { model, provider }: ModelChoice): ModelEntry =>
  provider && provider.toLowerCase() !== configured.provider?.toLowerCase()
    ? { provider, default: model }
    : withModel(configured, model)

export const openLiveModel = Effect.fnUntraced(function* (
  settings: Settings,
  masker: Masker,
  choice?: ModelChoice,
): Effect.fn.Return<OpenModel, Failure, Events | Host | Scope.Scope> {
  const { agent, model = {} } = settings.config
  const open = Effect.fnUntraced(function* (
    resolved: Endpoint,
  ): Effect.fn.Return<Provider, Failure, Host | Scope.Scope> {
    const endpoint = resolved.listing ? (yield* catalogue).withCatalogue(resolved, resolved.listing) : resolved
    if (agent?.cost_budget !== undefined && endpoint.prices.length === 0 && !endpoint.quirks.isOpenRouter)
      return yield* badConfig(
        `A cost budget needs prices for ${endpoint.model || "the model"}, and the catalogue of ${(yield* catalogue).CATALOGUE_DATE} has none. ` +
          "Set pricing beside its name in the config, as in model.pricing.",
      )
    return yield* openProvider(endpoint, settings, masker)
  })
  const chosen = choice ? entryFor(model, choice) : model
  const fromEnv = settings.env.HERMES_INFERENCE_MODEL?.trim() || undefined
  const first = yield* Effect.flatMap(resolveEndpoint(chosen, settings, fromEnv), open)
  const fallbacks: Array<Provider> = []
  for (const entry of fallbackEntries(settings.config)) {
    const endpoint = resolveEndpoint(entry, settings)
    if (Either.isRight(endpoint)) fallbacks.push(yield* open(endpoint.right))
    else (yield* Events).emit({ _tag: "Warned", message: `A fallback provider is left out. ${endpoint.left.message}` })
  }
  const service = liveModel([first, ...fallbacks], agent?.api_max_retries)
  return { service, provider: first.endpoint.provider, model: first.endpoint.model }
})
