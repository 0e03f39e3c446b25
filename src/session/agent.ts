import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Settings } from "../config/settings.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { History } from "../domain/history.ts"
import { isTask, note } from "../domain/history.ts"
import type { UserMessage } from "../domain/message.ts"
import { traced } from "../domain/span.ts"
import { Processes } from "../host/processes.ts"
import { Model } from "../model/model.ts"
import type { OpenModel } from "../model/open.ts"
import { makeToolbox, Toolbox } from "../tools/toolbox.ts"
import { budgetsOf } from "../turn/budgets.ts"
import type { Answer } from "../turn/gates/gate.ts"
import { turn } from "../turn/turn.ts"
import { instructionsFor } from "./instructions.ts"
import type { Task } from "./options.ts"
import { StoredSession } from "./stored-session.ts"
import type { SessionServices, Toolkit } from "./toolkit.ts"
import { toolContext } from "./toolkit.ts"

/** A conversation with its prompt, tools and gates. A session has one, and each of its children another. */
export interface Agent {
  readonly toolkit: Toolkit
  readonly history: History
  readonly answer: (task: Task) => Effect.Effect<Answer, Failure, Events | Cancellation>
}

export interface AgentOptions {
  readonly toolkit: Toolkit
  readonly model: OpenModel
  readonly history: History
  /** Replaces the opening words of the system prompt. */
  readonly role?: string | undefined
  /** Replaces all of the system prompt. */
  readonly system?: string | undefined
  /** Given to a child. */
  readonly key?: string | undefined
}

const CARRY_ON = "The provider was unavailable for a while. Carry on with the task."

export const makeAgent = Effect.fnUntraced(function* (
  options: AgentOptions,
): Effect.fn.Return<Agent, Failure, SessionServices | Events> {
  const { toolkit, model, history, role, key } = options
  const [{ config }, session, processes, { masker, newCapture }] = yield* Effect.all([
    Settings,
    StoredSession,
    Processes,
    toolContext,
  ])
  const system = options.system ?? (yield* instructionsFor(toolkit, role))
  const services = Context.make(Model, model.service).pipe(
    Context.add(Toolbox, makeToolbox(toolkit, newCapture)),
    Context.add(Processes, processes),
  )
  const attributes = {
    "gen_ai.conversation.id": session.id,
    "gen_ai.provider.name": model.provider,
    "gen_ai.request.model": model.model,
  }

  const answer = Effect.fnUntraced(function* (task: Task) {
    yield* Effect.annotateCurrentSpan(attributes)
    const asked = task.query + masker.text(task.attached ?? "")
    const briefings = yield* Effect.forEach(toolkit.briefings, (brief) => brief(task))
    const lastTask = history.messages.findLast(isTask)
    const isSameTask = session.isRequeued && lastTask?.content.slice(0, lastTask.asked) === masker.text(asked)
    const opening: UserMessage = isSameTask
      ? note(CARRY_ON)
      : {
          role: "user",
          kind: "task",
          content: [asked, ...[task.news, ...briefings].flatMap((text) => (text ? masker.text(text) : []))].join(
            "\n\n",
          ),
          asked: masker.text(asked).length,
          images: task.images?.length ? task.images : undefined,
        }
    const budgets = budgetsOf(config, (yield* Events).startedAt)
    return yield* turn({
      system,
      history,
      opening,
      budgets,
      gates: toolkit.gates,
      mayCompact: config.compression?.enabled ?? true,
      agent: key,
    })
  })

  return {
    toolkit,
    history,
    answer: (task) =>
      traced(
        "invoke_agent",
        key === undefined ? "hermes" : "sub-agent",
        Effect.provide(Effect.scoped(answer(task)), services),
      ),
  }
})
