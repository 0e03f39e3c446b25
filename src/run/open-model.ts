import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { type Endpoint, fallbackEntries, resolveEndpoint } from "../config/endpoint.ts"
import type { Masker } from "../config/mask.ts"
import type { Settings } from "../config/settings.ts"
import { Events } from "../domain/events.ts"
import { badConfig, type Failure } from "../domain/failure.ts"
import { liveModel } from "../model/live.ts"
import type { ModelService } from "../model/model.ts"
import { openProvider, type Provider } from "../model/provider.ts"
import type { RunOptions } from "./request.ts"

export interface OpenModel {
  readonly service: ModelService
  readonly provider: string
  readonly model: string
}

const DEFAULT_RETRIES = 3

const openLive = Effect.fnUntraced(function* (
  settings: Settings,
  masker: Masker,
): Effect.fn.Return<OpenModel, Failure, Events | Scope.Scope> {
  const { agent, model = {} } = settings.config
  const open = (endpoint: Endpoint): Effect.Effect<Provider, Failure, Scope.Scope> =>
    agent?.cost_budget !== undefined && !endpoint.pricing && !endpoint.quirks.isOpenRouter
      ? badConfig(
          `A cost budget needs prices for ${endpoint.model}: set model.pricing (and a fallback's own pricing), or use OpenRouter.`,
        )
      : openProvider(endpoint, settings, masker)
  const first = yield* Effect.flatMap(resolveEndpoint(model, settings), open)
  const fallbacks: Array<Provider> = []
  for (const entry of fallbackEntries(settings.config)) {
    const endpoint = resolveEndpoint(entry, settings)
    if (Either.isRight(endpoint)) fallbacks.push(yield* open(endpoint.right))
    else (yield* Events).emit({ _tag: "Warned", message: `A fallback provider is left out. ${endpoint.left.message}` })
  }
  const service = liveModel([first, ...fallbacks], agent?.api_max_retries ?? DEFAULT_RETRIES)
  return { service, provider: first.endpoint.provider, model: first.endpoint.model }
})

export const openModel = Effect.fnUntraced(function* (
  { replay, record }: Pick<RunOptions, "replay" | "record">,
  settings: Settings,
  masker: Masker,
): Effect.fn.Return<OpenModel, Failure, Events | Scope.Scope> {
  const tapes = Effect.promise(() => import("../model/tape.ts"))
  if (replay) return { service: (yield* tapes).replayModel(replay, masker), provider: "replay", model: replay.model }
  const live = yield* openLive(settings, masker)
  return record === undefined
    ? live
    : { ...live, service: (yield* tapes).recording(live.service, live.model, record, masker) }
})
