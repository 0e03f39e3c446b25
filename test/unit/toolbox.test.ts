import { it } from "@effect/vitest"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import * as TestClock from "effect/TestClock"
import { expect } from "vitest"
import { Capture } from "../../src/backend/capture.ts"
import { makeMasker } from "../../src/config/mask.ts"
import { Events } from "../../src/domain/events.ts"
import { runCommand } from "../../src/tools/terminal.ts"
import { defineTool } from "../../src/tools/tool.ts"
import { makeToolbox } from "../../src/tools/toolbox.ts"

const newCapture = () => new Capture(makeMasker([]), () => "/dev/null/no-such-folder/output")
const input = Schema.Struct({ id: Schema.Number })

const runAll = (tools, calls, guards = []) =>
  makeToolbox({ tools, guards, recorders: [] }, newCapture)
    .runAll(calls.map(([name, args], at) => ({ id: String(at), name, arguments: JSON.stringify(args) })))
    .pipe(Effect.provideService(Events, { emit: () => {}, delivered: Effect.void }))

it.effect("reads in one reply run side by side, but never across a write", () =>
  Effect.gen(function* () {
    const log = []
    const run = ({ id }) =>
      Effect.sync(() => log.push(`+${id}`)).pipe(
        Effect.zipRight(Effect.sleep(id)),
        Effect.map(() => ({ text: String(log.push(`-${id}`)) })),
      )
    const tools = [
      defineTool({ name: "read", isReadOnly: true, input, run }),
      defineTool({ name: "write", input, run }),
    ]
    const calls = ["read", "read", "write", "write", "read"].map((name, at) => [name, { id: at + 1 }])
    const fiber = yield* Effect.fork(runAll(tools, calls))
    yield* TestClock.adjust(100)
    yield* Fiber.join(fiber)
    expect(log.join(" ")).toBe("+1 +2 -1 -2 +3 -3 +4 -4 +5 -5")
  }),
)

it.effect("a guard sees the arguments as they will be used", () =>
  Effect.gen(function* () {
    const tool = defineTool({ name: "a", input, aliases: { id: ["key"] }, run: () => Effect.die("unreached") })
    const guard = (step) => Effect.succeed({ text: JSON.stringify(step.input) })
    const [{ output }] = yield* runAll([tool], [["a", { key: "7" }]], [guard])
    expect(output).toBe('{"id":7}')
  }),
)

it.effect("output that can't be stored ends the turn", () =>
  Effect.gen(function* () {
    const tool = defineTool({ name: "a", input, run: () => Effect.succeed({ text: "x".repeat(60_000) }) })
    const failure = yield* Effect.flip(runAll([tool], [["a", { id: 1 }]]))
    expect(failure).toMatchObject({ _tag: "Partial", reason: "storage" })
  }),
)

it.effect("a command whose exit is read just after its time-out fires has not timed out", () =>
  Effect.gen(function* () {
    const status = yield* Deferred.make()
    const shell = { exited: Deferred.await(status), terminate: () => Effect.void, drain: () => {} }
    const context = { startCommand: () => Effect.succeed(shell) }
    const fiber = yield* Effect.fork(runCommand(context, "true", "/", 3, newCapture()))
    yield* TestClock.adjust(3000)
    yield* Deferred.succeed(status, { code: 0 })
    expect(yield* Fiber.join(fiber)).toEqual({ text: "" })
  }),
)
