import { Chunk, Effect, Fiber, Stream } from "effect"
import { expect, test } from "vitest"
import { Interrupted } from "../../src/domain/failure.ts"
import { Host, makeHost } from "../../src/host/host.ts"
import { openSession } from "../../src/session/session.ts"
import { DONE, setUp, until } from "../support/harness.ts"

const inSession = (t, use) =>
  Effect.runPromise(
    Effect.flatMap(openSession({}), use).pipe(Effect.scoped, Effect.provideService(Host, makeHost(t.env, t.cwd))),
  )

const tagsOf = (turn) =>
  Effect.map(Stream.runCollect(turn.events), (events) => Chunk.toArray(events).map(({ _tag }) => _tag))

test("a child has its own conversation and tools, on the parent's model", async () => {
  const t = await setUp([DONE])
  await inSession(t, (session) =>
    Effect.gen(function* () {
      yield* tagsOf(session.prompt({ query: "PARENT" }))
      const child = yield* session.child({ tools: [], system: "CHILD" })
      expect(yield* tagsOf(child.prompt({ query: "Help." }))).toEqual([
        "Started",
        "Said",
        "Text",
        "Spent",
        "Replied",
        "Ended",
      ])
      expect(session.messages()).toHaveLength(2)
    }),
  )
  expect(t.requests[1].body.messages.map(({ content }) => content)).toEqual(["CHILD", "Help."])
  expect(t.requests[1].tools).toEqual([])
})

test("interrupting the reader is a cancellation, and a cancel gives its own reason", async () => {
  const t = await setUp([{ fault: "stall" }])
  await inSession(t, (session) =>
    Effect.gen(function* () {
      const [first, second] = [session.prompt({ query: "One." }), session.prompt({ query: "Two." })]
      const reader = yield* Effect.fork(tagsOf(first))
      yield* Effect.promise(() => until(() => t.requests.length))
      yield* Fiber.interrupt(reader)
      expect((yield* first.result).failure.reason).toBe("cancelled")
      yield* second.cancel(new Interrupted({ reason: "sigterm", message: "Stop." }))
      expect((yield* tagsOf(second)).at(-1)).toBe("Ended")
      expect(yield* second.result).toMatchObject({ exit_code: 130, error: "Stop." })
    }),
  )
})
