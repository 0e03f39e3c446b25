// What waits for a real process or a real reader, on a clock that only the test moves.
import { expect, it, onTestFinished, test } from "@effect/vitest"
import { Clock, Deferred, Effect, Fiber, TestClock } from "effect"
import { makeMasker } from "../../src/config/mask.ts"
import { Settings } from "../../src/config/settings.ts"
import { Events } from "../../src/domain/events.ts"
import { makeHost } from "../../src/host/host.ts"
import { chat } from "../../src/model/dialects/chat.ts"
import { Draft } from "../../src/model/draft.ts"
import { receive } from "../../src/model/receive.ts"
import { startServer } from "../../src/tools/mcp/stdio.ts"
import { fakeEvents } from "../support/fakes.ts"
import { makePlace } from "../support/place.ts"
import { runAs } from "../support/run-as.ts"
import { framesOf } from "../support/wire.ts"

it.effect("a slow reader is not mistaken for a stalled provider", () =>
  Effect.gen(function* () {
    const { content, closing } = framesOf.chat_completions({ text: "All of it." }, 0)
    const reads = [content, closing].map((frames) => Buffer.from(frames.join("")))
    const [draft, caughtUp] = [new Draft(), yield* Deferred.make()]
    const receiving = yield* receive((read) => read({ pull: Effect.sync(() => reads.shift()) }), {
      endpoint: { url: new URL("http://127.0.0.1"), prices: [], quirks: {} },
      draft,
      reader: chat.reader(draft),
      masker: makeMasker([]),
      stallMs: 200,
      onText: () => {},
    }).pipe(Effect.provideService(Events, fakeEvents(Deferred.await(caughtUp))), Effect.fork)
    yield* TestClock.adjust("1 second")
    yield* Deferred.succeed(caughtUp, undefined)
    expect(yield* Fiber.join(receiving)).toBe("All of it.")
  }),
)

test("an MCP server can finish its work once its input has closed", async () => {
  const t = makePlace()
  onTestFinished(t.remove)
  const server = { command: "sh", args: ["-c", "cat; sleep 0.1; touch flushed"] }
  const settings = { host: makeHost(t.env, t.cwd), env: t.env, homeEnv: {}, config: {} }
  const stoppedClock = Object.assign(Clock.make(), { sleep: () => Effect.never })
  const session = Effect.scoped(startServer(server, t.cwd))
  await runAs(t, session.pipe(Effect.provideService(Settings, settings), Effect.withClock(stoppedClock)))
  expect(t.has("flushed")).toBe(true)
})
