import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import { withGrace } from "../domain/cancellation.ts"
import { services } from "../domain/services.ts"
import { oneLine } from "../domain/text.ts"
import type { HookAnswer } from "../hooks/hooks.ts"
import { Hooks } from "../hooks/hooks.ts"
import { hookMiddleware } from "../hooks/middleware.ts"
import type { ToolMiddleware } from "../tools/tool.ts"
import type { Gate } from "../turn/gates/gate.ts"
import { Workspace } from "../workspace/workspace.ts"
import { Models } from "./open-models.ts"
import { StoredSession } from "./stored-session.ts"
import type { Briefing, Extension } from "./toolkit.ts"

/** After a signal, a hook that hears of the end gets this long. */
const GRACE_MS = 1000

/** Puts the session's hooks around its calls, its turns and its answers. */
export const withHooks: Extension = Effect.fnUntraced(function* (toolkit) {
  const [hooks, { main }, { history }, workspace] = yield* services(Hooks, Models, StoredSession, Workspace)
  const { guard, recorder } = hookMiddleware(hooks)
  const about = { model: main.model, platform: "cli" }
  const edited = new Set<string>()

  const noteEdits: ToolMiddleware = ({ action }, next) =>
    action._tag === "Write" ? Effect.tap(next, () => void edited.add(action.path)) : next

  const briefing: Briefing = Effect.fnUntraced(function* ({ query }) {
    const isFirst = history.messages.length === 0
    edited.clear()
    if (isFirst) yield* hooks.fire("on_session_start", { extra: about })
    yield* Effect.addFinalizer((exit) => {
      const extra = { ...about, completed: Exit.isSuccess(exit), interrupted: Exit.isInterrupted(exit) }
      return withGrace(hooks.fire("on_session_end", { extra }), GRACE_MS)
    })
    return (yield* hooks.fire("pre_llm_call", { extra: { ...about, user_message: query, is_first_turn: isFirst } }))
      .context
  })

  const gate: Gate = {
    reason: "verify",
    check: Effect.fnUntraced(function* (answer) {
      const hasEdited = edited.size > 0 || Boolean(yield* Effect.orElseSucceed(workspace.diff, () => "unknown"))
      const extra = { ...about, final_response: answer.text, changed_paths: [...edited] }
      const { objection }: HookAnswer = hasEdited ? yield* hooks.fire("pre_verify", { extra }) : {}
      return objection === undefined
        ? Either.right(answer)
        : Either.left({ error: `A pre_verify hook still objects: ${oneLine(objection, 500)}`, feedback: objection })
    }),
  }

  return {
    ...toolkit,
    guards: [guard, ...toolkit.guards],
    recorders: [...toolkit.recorders, recorder, noteEdits],
    briefings: [briefing, ...toolkit.briefings],
    gates: hooks.list.some(({ event }) => event === "pre_verify") ? [gate, ...toolkit.gates] : toolkit.gates,
  }
})
