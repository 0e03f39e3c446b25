import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { resolveEndpoint } from "../config/endpoint.ts"
import { maskerOf } from "../config/secrets.ts"
import type { Settings } from "../config/settings.ts"
import { execOk } from "../host/exec.ts"
import { Host } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import { outsideTurn } from "../session/listen.ts"
import type { CardSettings } from "./card-settings.ts"

/** What a card asks of the host that would run it. */
export interface Needs {
  readonly git: boolean
  readonly prices: boolean
}

interface Lack {
  readonly message: string
}

/** Any other fault of the config is for the worker to report. */
const checkKey = (settings: Settings): Effect.Effect<void, Lack> => {
  const endpoint = resolveEndpoint(settings.config.model ?? {}, settings)
  return Either.isLeft(endpoint) && endpoint.left.reason === "credentials" ? endpoint.left : Effect.void
}

/** Opens the model as a run with a cost budget of its own would. */
const checkPrices = Effect.fnUntraced(function* (settings: Settings) {
  const { openLiveModel } = yield* Effect.promise(() => import("../model/open.ts"))
  const { config, host } = settings
  const budgeted = { ...settings, config: { ...config, agent: { ...config.agent, cost_budget: 1 } } }
  const open = Effect.provideService(Effect.scoped(openLiveModel(budgeted, maskerOf(settings))), Host, host)
  yield* Effect.catchIf(
    outsideTurn(open, () => {}),
    ({ reason }) => reason !== "config",
    () => Effect.void,
  )
})

/** Fails with what this host lacks to run a card. */
export const checkFitness = ({ settings, env }: CardSettings, needs: Needs): Effect.Effect<unknown, Lack, Processes> =>
  Effect.all([
    checkKey(settings),
    needs.git ? execOk({ command: "git", args: ["--version"], cwd: "/", env }) : Effect.void,
    needs.prices ? checkPrices(settings) : Effect.void,
  ])
