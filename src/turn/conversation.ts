import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import type { ToolSpec, UserMessage } from "../domain/message.ts"
import { opensCall } from "../model/call-markup.ts"
import type { Model, Reply } from "../model/model.ts"
import type { TurnServices } from "../tools/tool.ts"
import { tidyCalls } from "./calls/tidy.ts"
import type { Written } from "./calls/written.ts"
import type { Gate } from "./gates/gate.ts"
import type { WindowPlan } from "./window.ts"
import { withinWindow } from "./window.ts"

/** A reply, with the calls that it wrote as text among its calls. */
export interface Understood extends Reply {
  /** What is wrong with a call that it wrote as text. */
  readonly malformed?: string | undefined
}

export interface Conversation {
  readonly say: (message: UserMessage) => void
  readonly ask: Effect.Effect<Understood, Failure, TurnServices>
}

export interface ConversationPlan extends WindowPlan {
  readonly gates: ReadonlyArray<Gate>
}

const written = Effect.promise(() => import("./calls/written.ts"))

/** An answer in the shape that the caller asked for is an answer, whatever else it looks like. */
const fitsSchema = (text: string, gates: ReadonlyArray<Gate>): Effect.Effect<boolean, Failure, TurnServices> =>
  Effect.exists(
    gates.filter(({ reason }) => reason === "schema"),
    (gate) => Effect.map(gate.check({ text }), Either.isRight),
  )

export const openConversation = Effect.fnUntraced(function* (
  plan: ConversationPlan,
  tools: ReadonlyArray<ToolSpec>,
  checkBudget: Effect.Effect<void, Failure>,
): Effect.fn.Return<Conversation, never, Model | Events> {
  const { emit, tally } = yield* Events
  const { history, gates, agent = "" } = plan
  const nextReply = yield* withinWindow(plan, tools, checkBudget)
  const isUsed = (id: string): boolean => history.callIds.has(id) || tally.callIds.has(id)

  const callsIn = ({
    message: { calls, content },
    isCutInCall,
  }: Reply): Effect.Effect<Written, Failure, TurnServices> =>
    calls.length > 0 || isCutInCall || tools.length === 0 || !opensCall(content)
      ? Effect.succeed(Either.right(calls))
      : Effect.if(fitsSchema(content, gates), {
          onTrue: () => Effect.succeed(Either.right(calls)),
          onFalse: () => Effect.map(written, ({ writtenCalls }) => writtenCalls(content, tools)),
        })

  const ask = Effect.gen(function* () {
    const reply = yield* nextReply
    const found = yield* callsIn(reply)
    const calls = tidyCalls(
      Either.getOrElse(found, () => []),
      tools,
      isUsed,
      `${agent} ${history.callIds.size}`,
    )
    // Markup stays in the text: a server that can't read calls may not write them into the next prompt either.
    const message = { ...reply.message, calls }
    emit({ _tag: "Replied", message, finished: !reply.isCutInCall })
    return { ...reply, message, malformed: Either.isLeft(found) ? found.left : undefined }
  })

  return { ask, say: (message) => emit({ _tag: "Said", message }) }
})
