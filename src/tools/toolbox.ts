import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Masker } from "../config/mask.ts"
import { Events, type ToolResult } from "../domain/events.ts"
import { type Failure, failureOf, messageOf, Partial } from "../domain/failure.ts"
import { inputOf } from "../domain/history.ts"
import { Interrupts } from "../domain/interrupts.ts"
import type { ToolCall, ToolSpec } from "../domain/message.ts"
import { traced } from "../domain/span.ts"
import { oneLine } from "../domain/text.ts"
import type { Capture } from "../process/capture.ts"
import { Processes } from "../process/processes.ts"
import type { Checkpoints } from "../workspace/checkpoints/recorder.ts"
import type { Policy } from "./policy/policy.ts"
import { type Done, type Prepared, type Tool, ToolError } from "./tool.ts"

export interface ToolboxService {
  readonly specs: ReadonlyArray<ToolSpec>
  /** Runs a reply's calls in order, reads side by side. A call's own failure is a result, not an error. */
  readonly runAll: (calls: ReadonlyArray<ToolCall>) => Effect.Effect<Array<ToolResult>, Failure>
}

export class Toolbox extends Context.Tag("Toolbox")<Toolbox, ToolboxService>() {}

/** Announces a call, checkpoints it, runs it, and reports its result however it ends. */
export type Perform = (
  call: ToolCall,
  prepare: Effect.Effect<Prepared, ToolError>,
) => Effect.Effect<ToolResult, Failure>

type Ending = Exit.Exit<Done | ToolError, Failure>

const SIDE_BY_SIDE = 8

const remarkOn = (exit: Ending): string => {
  if (Exit.isFailure(exit)) return Cause.isInterruptedOnly(exit.cause) ? "[interrupted]" : failureOf(exit.cause).message
  return exit.value instanceof ToolError ? exit.value.message : exit.value.text
}

export const makePerform = (
  newCapture: () => Capture,
  checkpoints: Checkpoints | undefined,
  masker: Masker,
): Effect.Effect<Perform, never, Events | Processes | Interrupts> =>
  Effect.map(Effect.context<Events | Processes | Interrupts>(), (whole): Perform => {
    // Not the whole context, which would bring the span of the set-up with it.
    const context = Context.pick(Events, Processes, Interrupts)(whole)
    const { emit, delivered } = Context.get(context, Events)

    const execute = (
      call: ToolCall,
      { action, run }: Prepared,
      output: Capture,
    ): Effect.Effect<Done, ToolError | Failure, Events | Processes | Interrupts> => {
      const step = Effect.catchTag(run(output), "ProcessError", ({ message }) => new ToolError({ message }))
      if (!checkpoints || action._tag === "Read" || action._tag === "Inert") return step
      const file = action._tag === "Write" ? action.path : undefined
      const label = oneLine(
        masker.text(`${call.name} ${action._tag === "Command" ? action.command : (file ?? "")}`),
        200,
      )
      return Effect.catchTag(
        checkpoints.around(label, file, step),
        "ProcessError",
        ({ message }) => new ToolError({ message: `Not run, because the checkpoint before it failed: ${message}` }),
      )
    }

    const perform = Effect.fnUntraced(function* (
      call: ToolCall,
      prepare: Effect.Effect<Prepared, ToolError>,
      restore: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>,
    ): Effect.fn.Return<ToolResult, Failure, Events | Processes | Interrupts> {
      const output = newCapture()
      const began = yield* Clock.currentTimeMillis
      emit({ _tag: "ToolStarted", call })
      const work = Effect.flatMap(Effect.zipRight(delivered, prepare), (prepared) => execute(call, prepared, output))
      const exit: Ending = yield* Effect.exit(restore(Effect.catchTag(work, "ToolError", Effect.succeed)))
      const outcome = Exit.isSuccess(exit) ? exit.value : undefined
      const captured = output.close(remarkOn(exit))
      const result: ToolResult = {
        call,
        output: captured.output || "[no output]",
        outputFile: captured.outputFile,
        durationMs: Math.max(0, (yield* Clock.currentTimeMillis) - began),
        ...(outcome === undefined || outcome instanceof ToolError
          ? { isError: true, denial: outcome?.denial }
          : { isError: false, edit: outcome.edit }),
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

    return (call, prepare) =>
      Effect.provide(
        traced(
          "execute_tool",
          oneLine(call.name, 64),
          Effect.uninterruptibleMask((restore) => perform(call, prepare, restore)),
        ),
        context,
      )
  })

export const makeToolbox = (tools: ReadonlyArray<Tool>, policy: Policy, perform: Perform): ToolboxService => {
  const byName = new Map(tools.map((tool) => [tool.name, tool]))

  const prepare = (call: ToolCall): Effect.Effect<Prepared, ToolError> =>
    Effect.suspend(() => {
      const [tool, input] = [byName.get(call.name), inputOf(call)]
      if (!tool)
        return new ToolError({
          message: `There is no tool "${call.name}". The tools are: ${[...byName.keys()].join(", ")}.`,
        })
      if (!input) return new ToolError({ message: "The arguments are not a JSON object. Send the call again." })
      return Effect.tap(tool.prepare(input), ({ action }) => policy.check(action))
    })

  const isRead = (call: ToolCall | undefined): boolean => byName.get(call?.name ?? "")?.isReadOnly === true

  return {
    specs: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    runAll: (calls) => {
      const batches: Array<Array<ToolCall>> = []
      for (const call of calls)
        if (isRead(call) && isRead(batches.at(-1)?.[0])) batches.at(-1)?.push(call)
        else batches.push([call])
      const runBatch = (batch: ReadonlyArray<ToolCall>): Effect.Effect<Array<ToolResult>, Failure> =>
        Effect.forEach(batch, (call) => perform(call, prepare(call)), {
          concurrency: Math.min(batch.length, SIDE_BY_SIDE),
        })
      return Effect.map(Effect.forEach(batches, runBatch), (results) => results.flat())
    },
  }
}
