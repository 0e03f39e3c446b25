import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { History } from "../domain/history.ts"
import type { ModelChoice } from "../model/open.ts"
import type { Tool } from "../tools/tool.ts"
import type { Gate } from "../turn/gates/gate.ts"
import type { Agent } from "./agent.ts"
import { makeAgent } from "./agent.ts"
import { Models } from "./open-models.ts"
import type { SessionServices, Toolkit } from "./toolkit.ts"

export interface ChildOptions {
  /** Which of the parent's tools it gets. By default, all. */
  readonly allows?: ((tool: Tool) => boolean) | undefined
  /** Replaces the opening words of the system prompt. */
  readonly role?: string | undefined
  readonly model?: ModelChoice | undefined
  readonly gates?: ReadonlyArray<Gate> | undefined
}

/** An agent with a fresh conversation, under the parent's policy, sandbox and hooks. */
export const openChild = Effect.fnUntraced(function* (
  parent: Toolkit,
  key: string,
  { allows = () => true, role, model, gates = [] }: ChildOptions,
): Effect.fn.Return<Agent, Failure, SessionServices | Events | Scope.Scope> {
  const models = yield* Models
  return yield* makeAgent({
    toolkit: { ...parent, tools: parent.tools.filter(allows), gates, briefings: [] },
    model: model ? yield* models.open(model) : models.main,
    history: new History(),
    role,
    key,
  })
})
