import * as Effect from "effect/Effect"
import type { Cancellation } from "../domain/cancellation.ts"
import { Host } from "../host/host.ts"
import type { Turn } from "./make-turn.ts"
import { makeTurn } from "./make-turn.ts"
import { beginTurn, openAgent, underSettings, within } from "./open.ts"
import type { SessionOptions, Task } from "./options.ts"
import { sessionLayer, settingsLayer } from "./services.ts"

/** One-shot: open a session, prompt it, close it, and only then send the `result`. */
export const run = (
  options: SessionOptions,
  task: Task,
  cancellation?: Cancellation,
): Effect.Effect<Turn, never, Host> => {
  const prompt = Effect.zipRight(
    beginTurn(task),
    Effect.flatMap(openAgent, (agent) => agent.answer(task)),
  )
  const work = within(settingsLayer(options), underSettings(task, within(sessionLayer, prompt)))
  return Effect.map(Host, (host) => makeTurn(Effect.provideService(work, Host, host), cancellation))
}
