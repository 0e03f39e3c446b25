import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Settings } from "../config/settings.ts"
import type { SubAgent } from "../domain/events.ts"
import { Hooks } from "../hooks/hooks.ts"
import { giveUp } from "../tools/give-up.ts"
import { defineTool, described, ToolError } from "../tools/tool.ts"
import { askChild, endsTheRun, inheritedTools } from "./child.ts"
import { Models } from "./open-models.ts"
import { StoredSession } from "./stored-session.ts"
import type { Extension } from "./toolkit.ts"
import { sessionServices } from "./toolkit.ts"

const DEFAULT_AT_ONCE = 3
const MAX_TASKS = 50

const ROLE =
  "You are a coding agent, doing one part of a task for another agent. It sees only your final answer, so put there all " +
  "that it needs. Other agents may be at work in the same folder: touch only what your part needs."

const Errand = Schema.Struct({
  goal: Schema.String,
  context: Schema.optional(described(Schema.String, "All that it must know; it sees nothing of this conversation")),
})

const Input = Schema.Struct({
  goal: Schema.optional(Schema.String),
  context: Errand.fields.context,
  tasks: Schema.optional(described(Schema.Array(Errand), "Several, run side by side")),
})

/** Adds `delegate_task`. Its sub-agents get the toolkit as it is by now, and so can't delegate in turn. */
export const withDelegation: Extension = Effect.fnUntraced(function* (toolkit) {
  const [{ config }, models, hooks, { id }, services] = yield* Effect.all([
    Settings,
    Models,
    Hooks,
    StoredSession,
    sessionServices,
  ])
  const { model: name, provider, max_concurrent_children = DEFAULT_AT_ONCE } = config.delegation ?? {}
  const model = name === undefined ? undefined : yield* models.open({ model: name, provider })
  const places = yield* Effect.makeSemaphore(Math.ceil(max_concurrent_children))
  const tools = [...inheritedTools(toolkit).filter((tool) => tool.name !== "give_up"), giveUp()]

  const runErrand = Effect.fnUntraced(function* ({ goal, context }: typeof Errand.Type, by: SubAgent) {
    const query = context ? `${goal}\n\n${context}` : goal
    const [took, outcome] = yield* askChild(toolkit, by, { tools, model, role: ROLE }, { query }).pipe(
      Effect.provide(services),
      Effect.either,
      Effect.timed,
    )
    if (Either.isLeft(outcome) && endsTheRun(outcome.left)) return yield* outcome.left
    const report = Either.match(outcome, {
      onRight: ({ text }) => ({ status: "completed", text }),
      onLeft: ({ message }) => ({ status: "failed", text: message }),
    })
    const extra = {
      child_session_id: `${id}/${by.key}`,
      child_summary: report.text,
      child_status: report.status,
      duration_ms: Math.round(Duration.toMillis(took)),
    }
    yield* hooks.fire("subagent_stop", { extra })
    return report
  }, places.withPermits(1))

  const delegate = defineTool({
    name: "delegate_task",
    description:
      "Hand work to sub-agents, each with your tools and a fresh conversation. Give goal, or tasks. You get their final answers.",
    isParentOnly: true,
    input: Input,
    run: Effect.fnUntraced(function* ({ goal, context, tasks = [] }, _, call) {
      const errands = [...(goal ? [{ goal }] : []), ...tasks].map((errand: typeof Errand.Type) => ({
        goal: errand.goal,
        context: [context, errand.context].filter(Boolean).join("\n\n"),
      }))
      if (errands.length === 0 || errands.length > MAX_TASKS || errands.some((errand) => errand.goal.trim() === ""))
        return yield* new ToolError({ message: `Give a goal, or up to ${MAX_TASKS} tasks that each have one.` })
      const reports = yield* Effect.forEach(
        errands,
        (errand, at) => runErrand(errand, { parentCallId: call.id, key: `${call.id}/${at + 1}` }),
        { concurrency: "unbounded" },
      )
      const text = reports.map(({ status, text }, at) => `Task ${at + 1} ${status}:\n${text}`).join("\n\n")
      return reports.every(({ status }) => status === "completed") ? { text } : yield* new ToolError({ message: text })
    }),
  })
  return { ...toolkit, tools: [...toolkit.tools, delegate] }
})
