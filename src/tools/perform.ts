import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Capture } from "../backend/capture.ts"
import type { ToolResult } from "../domain/events.ts"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { failureOf, messageOf, Partial } from "../domain/failure.ts"
import type { ToolCall } from "../domain/message.ts"
import { traced } from "../domain/span.ts"
import { oneLine } from "../domain/text.ts"
import type { Done, ToolEffect, TurnServices } from "./tool.ts"
import { ToolError } from "./tool.ts"

type Outcome = Exit.Exit<Done | ToolError, Failure>

const remarkOn = (exit: Outcome): string => {
  if (Exit.isFailure(exit)) return Cause.isInterruptedOnly(exit.cause) ? "[interrupted]" : failureOf(exit.cause).message
  return exit.value instanceof ToolError ? exit.value.message : exit.value.text
}

const announced = Effect.fnUntraced(function* (
  call: ToolCall,
  output: Capture,
  work: ToolEffect,
  restore: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>,
): Effect.fn.Return<ToolResult, Failure, TurnServices> {
  const { emit, delivered } = yield* Events
  const began = yield* Clock.currentTimeMillis
  emit({ _tag: "ToolStarted", call })
  const exit: Outcome = yield* Effect.zipRight(delivered, work).pipe(
    Effect.catchTags({
      ToolError: (error) => Effect.succeed(error),
      SystemError: ({ message }) => Effect.succeed(new ToolError({ message })),
    }),
    restore,
    Effect.exit,
  )
  const outcome = Exit.isSuccess(exit) ? exit.value : undefined
  const captured = output.close(remarkOn(exit))
  const result: ToolResult = {
    call,
    output: captured.output || "[no output]",
    outputFile: captured.outputFile,
    durationMs: Math.max(0, (yield* Clock.currentTimeMillis) - began),
    ...(outcome === undefined || outcome instanceof ToolError
      ? { isError: true, denial: outcome?.denial }
      : { isError: false, edit: outcome.edit, images: outcome.images }),
  }
  emit({ _tag: "ToolFinished", ...result })
  yield* Effect.annotateCurrentSpan({
    "gen_ai.tool.name": call.name,
    "gen_ai.tool.call.id": call.id,
    ...(result.isError && { "error.type": "tool_error" }),
  })
  yield* exit
  if (output.storageError)
    return yield* new Partial({
      reason: "storage",
      message: `Can't store a tool's output: ${messageOf(output.storageError)}.`,
    })
  return result
})

/** Announces a call, does its work, and reports its result however that ends. */
export const perform = (
  call: ToolCall,
  output: Capture,
  work: ToolEffect,
): Effect.Effect<ToolResult, Failure, TurnServices> =>
  traced(
    "execute_tool",
    oneLine(call.name, 64),
    Effect.uninterruptibleMask((restore) => announced(call, output, work, restore)),
  )
