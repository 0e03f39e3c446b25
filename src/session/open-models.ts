import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Masker } from "../config/mask.ts"
import { Settings } from "../config/settings.ts"
import type { Events } from "../domain/events.ts"
import { learn } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import type { Host } from "../host/host.ts"
import type { ModelChoice, OpenModel } from "../model/open.ts"
import { openLiveModel } from "../model/open.ts"
import { SessionOptions } from "./options.ts"

export interface Models {
  readonly main: OpenModel
  /** Another model, on the same recording as the main one. */
  readonly open: (choice: ModelChoice) => Effect.Effect<OpenModel, Failure, Host | Events | Scope.Scope>
}

export const Models = Context.GenericTag<Models>("Models")

const tapes = Effect.promise(() => import("../model/tape.ts"))

export const openModels = Effect.gen(function* () {
  const [{ replay, record }, settings, masker] = yield* services(SessionOptions, Settings, Masker)
  if (replay) {
    const main = { service: (yield* tapes).replayModel(replay, masker), provider: "replay", model: replay.model }
    yield* learn({ provider: main.provider, model: main.model })
    return { main, open: () => Effect.succeed(main) }
  }
  const live = yield* openLiveModel(settings, masker)
  yield* learn({ provider: live.provider, model: live.model })
  const keep = record === undefined ? undefined : (yield* tapes).makeRecorder(live.model, record, masker)
  const recorded = (open: OpenModel): OpenModel => (keep ? { ...open, service: keep(open.service) } : open)
  return {
    main: recorded(live),
    open: (choice: ModelChoice) => Effect.map(openLiveModel(settings, masker, choice), recorded),
  }
})
