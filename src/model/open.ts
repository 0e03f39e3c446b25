import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import type { Endpoint } from "../config/endpoint.ts"
import { fallbackEntries, resolveEndpoint } from "../config/endpoint.ts"
import type { Masker } from "../config/mask.ts"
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

const DEFAULT_RETRIES = 3

export const openLiveModel = Effect.fnUntraced(function* (
  settings: Settings,
  masker: Masker,
  choice?: ModelChoice,
): Effect.fn.Return<OpenModel, Failure, Events | Host | Scope.Scope> {
  const { agent, model = {} } = settings.config
  const chosen = choice
    ? { ...(choice.provider ? { provider: choice.provider } : model), default: choice.model }
    : model
  const open = (endpoint: Endpoint): Effect.Effect<Provider, Failure, Host | Scope.Scope> =>
    agent?.cost_budget !== undefined && !endpoint.pricing && !endpoint.quirks.isOpenRouter
      ? badConfig(
          `A cost budget needs prices for ${endpoint.model}: set model.pricing (and a fallback's own pricing), or use OpenRouter.`,
        )
      : openProvider(endpoint, settings, masker)
  const first = yield* Effect.flatMap(resolveEndpoint(chosen, settings), open)
  const fallbacks: Array<Provider> = []
  for (const entry of fallbackEntries(settings.config)) {
    const endpoint = resolveEndpoint(entry, settings)
    if (Either.isRight(endpoint)) fallbacks.push(yield* open(endpoint.right))
    else (yield* Events).emit({ _tag: "Warned", message: `A fallback provider is left out. ${endpoint.left.message}` })
  }
  const service = liveModel([first, ...fallbacks], agent?.api_max_retries ?? DEFAULT_RETRIES)
  return { service, provider: first.endpoint.provider, model: first.endpoint.model }
})
