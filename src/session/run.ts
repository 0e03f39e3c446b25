import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Cancellation } from "../domain/cancellation.ts"
import type { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { HostService } from "../host/host.ts"
import { Host } from "../host/host.ts"
import type { Answer } from "../turn/gates/gate.ts"
import type { Turn } from "./make-turn.ts"
import { makeTurn } from "./make-turn.ts"
import { beginTurn, openAgent, underSettings, within } from "./open.ts"
import type { SessionOptions, Task } from "./options.ts"
import type { Publisher } from "./publisher.ts"
import { sessionLayer, settingsLayer } from "./services.ts"

/** All that a one-shot turn does. A preset may put steps of its own around the usual one. */
export type Job = (
  options: SessionOptions,
  task: Task,
) => Effect.Effect<Answer, Failure, Host | Publisher | Events | Cancellation | Scope.Scope>

export const answerOnce: Job = (options, task) => {
  const prompt = Effect.zipRight(
    beginTurn(task),
    Effect.flatMap(openAgent, (agent) => agent.answer(task)),
  )
  return within(settingsLayer(options), underSettings(task, within(sessionLayer, prompt)))
}

/** One-shot: open a session, prompt it, close it, and only then send the `result`. */
export const run = (
  host: HostService,
  options: SessionOptions,
  task: Task,
  cancellation?: Cancellation,
  job: Job = answerOnce,
): Turn => makeTurn(Effect.provideService(job(options, task), Host, host), cancellation)
