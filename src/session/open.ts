import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { Masker } from "../config/mask.ts"
import { Settings } from "../config/settings.ts"
import type { Events } from "../domain/events.ts"
import { learn } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import { oneLine } from "../domain/text.ts"
import { budgetsOf, withinTime } from "../turn/budgets.ts"
import type { Agent } from "./agent.ts"
import { makeAgent } from "./agent.ts"
import { extend } from "./extensions.ts"
import { FEATURES } from "./features/features.ts"
import { Models } from "./open-models.ts"
import type { Task } from "./options.ts"
import { SessionOptions } from "./options.ts"
import { Publisher } from "./publisher.ts"
import { StoredSession } from "./stored-session.ts"
import type { SessionServices, SetUp } from "./toolkit.ts"
import { toolkitOf } from "./toolkit.ts"

const TITLE_CHARS = 100

/** The session's own agent, with all that its features and its front end contribute. */
export const openAgent: SetUp<Agent> = Effect.gen(function* () {
  const [{ history }, { main }] = yield* services(StoredSession, Models)
  const gathered = toolkitOf(yield* Effect.all(Object.values(FEATURES)))
  return yield* makeAgent({ toolkit: yield* extend(gathered), model: main, history })
})

/** Claims the session's next record for this turn, and sends `init`. */
export const beginTurn = Effect.fnUntraced(function* (
  task: Task,
): Effect.fn.Return<void, Failure, SessionServices | Publisher> {
  const [{ source = "cli" }, session, { main }, masker, publisher] = yield* services(
    SessionOptions,
    StoredSession,
    Models,
    Masker,
    Publisher,
  )
  const title = oneLine(masker.text(task.query), TITLE_CHARS)
  publisher.storeIn(yield* session.beginRecord({ title, source, model: main.model, provider: main.provider }))
  publisher.announce()
})

/** From here on the turn's events are masked, and its time budget counts. */
export const underSettings = <A, R>(
  task: Task,
  work: Effect.Effect<A, Failure, R>,
): Effect.Effect<A, Failure, R | Settings | Masker | Publisher | Events> =>
  Effect.gen(function* () {
    const [{ config }, masker, publisher] = yield* services(Settings, Masker, Publisher)
    publisher.maskWith(masker)
    yield* learn({ query: task.query })
    return yield* withinTime(work, budgetsOf(config, publisher.events.startedAt))
  })

/** Builds a layer in the current scope, so that it stays open when `work` is done. */
export const within = <A, E, R, Out, In>(
  layer: Layer.Layer<Out, Failure, In>,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | Failure, In | Exclude<R, Out> | Scope.Scope> =>
  Effect.flatMap(Layer.build(layer), (context) => Effect.provide(work, context))
