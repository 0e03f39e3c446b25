import * as Effect from "effect/Effect"
import { Events } from "../domain/events.ts"
import { type Failure, Partial } from "../domain/failure.ts"
import { note } from "../domain/history.ts"
import type { Message, UserMessage } from "../domain/message.ts"
import type { Model } from "../model/model.ts"
import { Toolbox } from "../tools/toolbox.ts"
import { type Budgets, makeBudgetKeeper } from "./budgets.ts"
import { openConversation } from "./conversation.ts"
import { type Answer, type Gate, makeGatekeeper } from "./gates.ts"
import { makeLoopDetector } from "./loop-detector.ts"

export interface TurnPlan {
  readonly system: string
  readonly history: ReadonlyArray<Message>
  readonly opening: UserMessage
  readonly budgets: Budgets
  readonly gates: ReadonlyArray<Gate>
  readonly mayCompact: boolean
}

const MAX_CUT_CALLS = 2
const SMALLER_PIECES =
  "Your reply hit the token cap inside a tool call, so none of its calls ran. Work in smaller pieces, " +
  "such as a short file that you extend with patch."

/** One agent turn: ask the model, run its tools, and go round until an answer has passed every gate. */
export const turn = Effect.fnUntraced(function* (
  plan: TurnPlan,
): Effect.fn.Return<Answer, Failure, Model | Toolbox | Events> {
  const toolbox = yield* Toolbox
  const budget = makeBudgetKeeper(plan.budgets, (yield* Events).tally)
  const conversation = yield* openConversation(plan, toolbox.specs, budget.check)
  const judge = makeGatekeeper(plan.gates)
  const checkForLoop = makeLoopDetector()
  const tell = (remark: string | undefined): void => void (remark && conversation.say(note(remark)))
  let cutCalls = 0

  conversation.say(plan.opening)
  while (true) {
    yield* budget.check
    tell(yield* budget.warning)
    const { message, isCutInCall } = yield* conversation.ask
    cutCalls = isCutInCall ? cutCalls + 1 : 0

    if (cutCalls > MAX_CUT_CALLS)
      return yield* new Partial({
        reason: "output_limit",
        message: "The model's token cap kept cutting its tool calls short.",
      })
    if (isCutInCall) tell(SMALLER_PIECES)
    else if (message.calls.length > 0) {
      const results = yield* toolbox.runAll(message.calls)
      conversation.addResults(results)
      tell(yield* checkForLoop(results))
    } else {
      const verdict = yield* judge({ text: message.content })
      if (verdict._tag === "Right") return verdict.right
      tell(verdict.left)
    }
  }
})
