import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { Events } from "../domain/events.ts"
import type { ToolCall } from "../domain/message.ts"
import type { Processes } from "../host/processes.ts"
import type { Done, Step, ToolMiddleware } from "../tools/tool.ts"
import { ToolError } from "../tools/tool.ts"
import type { Hooks } from "./hooks.ts"

const afterCall = Effect.fnUntraced(function* (
  hooks: Hooks,
  { call, input, output }: Step,
  outcome: Done | ToolError,
  durationMs: number,
): Effect.fn.Return<Done, ToolError, Events | Processes> {
  const isError = outcome instanceof ToolError
  const text = isError ? outcome.message : outcome.text
  const status = isError ? (outcome.denial ? "blocked" : "error") : "ok"
  const extra = { result: output.peek() + text, status, duration_ms: durationMs, tool_call_id: call.id }
  const { context } = yield* hooks.fire("post_tool_call", { tool: { name: call.name, input }, extra })
  const told = [text, context].filter(Boolean).join("\n")
  return isError ? yield* new ToolError({ message: told, denial: outcome.denial }) : { ...outcome, text: told }
})

/**
 * The guard is outermost, so that hooks hear of what the policy denies. The recorder is innermost, so that what a
 * formatter does after an edit belongs to that step.
 */
export const hookMiddleware = (hooks: Hooks): { readonly guard: ToolMiddleware; readonly recorder: ToolMiddleware } => {
  // A gate's own calls pass the recorders too, and are no business of a hook.
  const guarded = new WeakSet<ToolCall>()
  return {
    guard: (step, next) => {
      const { call, input } = step
      guarded.add(call)
      return hooks.fire("pre_tool_call", { tool: { name: call.name, input }, extra: { tool_call_id: call.id } }).pipe(
        Effect.flatMap(({ objection }) =>
          objection === undefined
            ? next
            : new ToolError({
                message: `Denied (hook): ${objection}\nNothing was run. Don't work around this.`,
                denial: "hook",
              }),
        ),
        Effect.catchTag("ToolError", (error) => (error.denial ? afterCall(hooks, step, error, 0) : error)),
      )
    },
    recorder: (step, next) =>
      guarded.has(step.call)
        ? next.pipe(
            Effect.catchTags({
              ToolError: (error) => Effect.succeed(error),
              SystemError: ({ message }) => Effect.succeed(new ToolError({ message })),
            }),
            Effect.timed,
            Effect.flatMap(([took, outcome]) => afterCall(hooks, step, outcome, Math.round(Duration.toMillis(took)))),
          )
        : next,
  }
}
