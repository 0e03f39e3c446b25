import * as Effect from "effect/Effect"
import type { Cancellation } from "../domain/cancellation.ts"
import type { Events, SubAgent } from "../domain/events.ts"
import { mapEvents } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { History } from "../domain/history.ts"
import type { OpenModel } from "../model/open.ts"
import type { Tool } from "../tools/tool.ts"
import type { Answer, Gate } from "../turn/gates/gate.ts"
import type { Agent, AgentOptions } from "./agent.ts"
import { makeAgent } from "./agent.ts"
import { Models } from "./open-models.ts"
import type { Task } from "./options.ts"
import type { SessionServices, Toolkit } from "./toolkit.ts"

export interface ChildOptions extends Pick<AgentOptions, "role" | "system"> {
  /** By default, those of the parent's that aren't its alone. */
  readonly tools?: ReadonlyArray<Tool> | undefined
  readonly model?: OpenModel | undefined
  readonly gates?: ReadonlyArray<Gate> | undefined
}

export const inheritedTools = ({ tools }: Toolkit): Array<Tool> => tools.filter(({ isParentOnly }) => !isParentOnly)

/** An agent with a fresh conversation, under the parent's policy, sandbox and hooks. */
export const openChild = (
  parent: Toolkit,
  key: string,
  { tools = inheritedTools(parent), gates = [], model, ...prompt }: ChildOptions,
): Effect.Effect<Agent, Failure, SessionServices | Events> =>
  Effect.flatMap(Models, ({ main }) =>
    makeAgent({
      ...prompt,
      toolkit: { ...parent, tools, gates, briefings: [] },
      model: model ?? main,
      history: new History(),
      key,
    }),
  )

/** Has a child answer inside a call. Its calls, its spending and its setbacks are the run's; its text is not. */
export const askChild = (
  parent: Toolkit,
  by: SubAgent,
  options: ChildOptions,
  task: Task,
): Effect.Effect<Answer, Failure, SessionServices | Events | Cancellation> =>
  mapEvents(
    Effect.flatMap(openChild(parent, by.key, options), (child) => child.answer(task)),
    (event) => {
      if (event._tag === "Text") return undefined
      return "discardChars" in event ? { ...event, by, discardChars: 0 } : { ...event, by }
    },
  )

/** A failure that is the whole run's, in whichever agent it shows. */
export const endsTheRun = ({ _tag, reason }: Failure): boolean =>
  _tag === "Interrupted" ||
  _tag === "BudgetExceeded" ||
  ["storage", "output_closed", "replay", "defect"].includes(reason)
