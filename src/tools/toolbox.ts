import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Capture } from "../backend/capture.ts"
import type { ToolResult } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { inputOf } from "../domain/history.ts"
import type { ToolCall, ToolSpec } from "../domain/message.ts"
import { perform } from "./perform.ts"
import type { Prepared, Tool, ToolEffect, ToolMiddleware, TurnServices } from "./tool.ts"
import { ToolError } from "./tool.ts"

export interface Toolbox {
  readonly specs: ReadonlyArray<ToolSpec>
  /** Runs a reply's calls in order, reads side by side. A call's own failure is a result, not an error. */
  readonly runAll: (calls: ReadonlyArray<ToolCall>) => Effect.Effect<Array<ToolResult>, Failure, TurnServices>
  /** Runs a call that a gate makes. It is the caller's own, so it passes the recorders but no guard. */
  readonly runUnguarded: (call: ToolCall, prepared: Prepared) => Effect.Effect<ToolResult, Failure, TurnServices>
}

export const Toolbox = Context.GenericTag<Toolbox>("Toolbox")

export interface Tooling {
  readonly tools: ReadonlyArray<Tool>
  /** Around the model's calls, the outermost first. They may stop one. */
  readonly guards: ReadonlyArray<ToolMiddleware>
  /** Inside the guards, and around a gate's calls too. They note what a step changes. */
  readonly recorders: ReadonlyArray<ToolMiddleware>
}

const SIDE_BY_SIDE = 8

const through = (
  chain: ReadonlyArray<ToolMiddleware>,
  call: ToolCall,
  { input = inputOf(call) ?? {}, action, run }: Prepared,
  output: Capture,
): ToolEffect =>
  chain.reduceRight(
    (next: ToolEffect, middleware) => Effect.suspend(() => middleware({ call, input, action, output }, next)),
    Effect.suspend(() => run(output, call)),
  )

export const makeToolbox = ({ tools, guards, recorders }: Tooling, newCapture: () => Capture): Toolbox => {
  const byName = new Map(tools.map((tool) => [tool.name, tool]))
  const chain = [...guards, ...recorders]

  const prepare = (call: ToolCall): Either.Either<Prepared, ToolError> => {
    const [tool, input] = [byName.get(call.name), inputOf(call)]
    if (tool && input) return tool.prepare(input)
    const message = tool
      ? "The arguments are not a JSON object. Send the call again."
      : `There is no tool "${call.name}". The tools are: ${[...byName.keys()].join(", ")}.`
    return Either.left(new ToolError({ message }))
  }

  const run = (
    call: ToolCall,
    prepared: Either.Either<Prepared, ToolError>,
    middleware: ReadonlyArray<ToolMiddleware>,
  ): Effect.Effect<ToolResult, Failure, TurnServices> =>
    Effect.suspend(() => {
      const output = newCapture()
      return perform(
        call,
        output,
        Effect.flatMap(prepared, (ready) => through(middleware, call, ready, output)),
      )
    })

  const isRead = (call: ToolCall | undefined): boolean => byName.get(call?.name ?? "")?.isReadOnly === true

  return {
    specs: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    runUnguarded: (call, prepared) => run(call, Either.right(prepared), recorders),
    runAll: (calls) => {
      const batches: Array<Array<ToolCall>> = []
      for (const call of calls)
        if (isRead(call) && isRead(batches.at(-1)?.[0])) batches.at(-1)?.push(call)
        else batches.push([call])
      const runBatch = (batch: ReadonlyArray<ToolCall>): Effect.Effect<Array<ToolResult>, Failure, TurnServices> =>
        Effect.forEach(batch, (call) => run(call, prepare(call), chain), {
          concurrency: Math.min(batch.length, SIDE_BY_SIDE),
        })
      return Effect.map(Effect.forEach(batches, runBatch), (results) => results.flat())
    },
  }
}
