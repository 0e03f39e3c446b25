import * as Effect from "effect/Effect"
import { Events, mapEvents } from "../domain/events.ts"
import { type Failure, Partial } from "../domain/failure.ts"
import type { History } from "../domain/history.ts"
import { historyEntryOf, note } from "../domain/history.ts"
import type { UserMessage } from "../domain/message.ts"
import type { Model } from "../model/model.ts"
import type { TurnServices } from "../tools/tool.ts"
import { Toolbox } from "../tools/toolbox.ts"
import { type Budgets, makeBudgetKeeper } from "./budgets.ts"
import { openConversation } from "./conversation.ts"
import type { Answer, Gate } from "./gates/gate.ts"
import { makeGatekeeper } from "./gates/gate.ts"
import { makeLoopDetector } from "./loop-detector.ts"

export interface TurnPlan {
  readonly system: string
  /** The turn adds to it. */
  readonly history: History
  readonly opening: UserMessage
  readonly budgets: Budgets
  readonly gates: ReadonlyArray<Gate>
  readonly mayCompact: boolean
  /** The key of the sub-agent whose turn it is. */
  readonly agent?: string | undefined
}

const SECOND_CHANCES = 2
const SMALLER_PIECES =
  "Your reply hit the token cap inside a tool call, so none of its calls ran. Work in smaller pieces, " +
  "such as a short file that you extend with patch."

const callAgain = (problem: string): string =>
  `Your reply holds a tool call written as text, and it did not run. ${problem} ` +
  "Send the call again, whole, and end your reply with it. To quote such markup in an answer, put it in a code fence."

const unusableCalls = (malformed: string | undefined): Partial =>
  malformed
    ? new Partial({
        reason: "malformed_call",
        message: `The model kept writing a tool call that can't be run. ${malformed}`,
      })
    : new Partial({ reason: "output_limit", message: "The model's token cap kept cutting its tool calls short." })

/** The history follows the events, as the record does, so a turn that is cut short leaves the same in both. */
const remembering = <A, E, R>(work: Effect.Effect<A, E, R>, history: History): Effect.Effect<A, E, R | Events> =>
  mapEvents(work, (event) => {
    const entry = event.by ? undefined : historyEntryOf(event)
    if (entry) history.add(entry)
    return event
  })

/** One agent turn: ask the model, run its tools, and go round until an answer has passed every gate. */
export const turn = Effect.fnUntraced(
  function* (plan: TurnPlan): Effect.fn.Return<Answer, Failure, Model | TurnServices> {
    const toolbox = yield* Toolbox
    const budget = makeBudgetKeeper(plan.budgets, (yield* Events).tally)
    const conversation = yield* openConversation(plan, toolbox.specs, budget.check)
    const judge = makeGatekeeper(plan.gates)
    const checkForLoop = makeLoopDetector()
    const tell = (remark: string | undefined): void => void (remark && conversation.say(note(remark)))
    let failedCalls = 0

    conversation.say(plan.opening)
    while (true) {
      yield* budget.check
      tell(yield* budget.warning)
      const { message, isCutInCall, malformed } = yield* conversation.ask
      failedCalls = isCutInCall || malformed ? failedCalls + 1 : 0

      if (failedCalls > SECOND_CHANCES) return yield* unusableCalls(malformed)
      if (isCutInCall) tell(SMALLER_PIECES)
      else if (malformed) tell(callAgain(malformed))
      else if (message.calls.length > 0) {
        tell(yield* checkForLoop(yield* toolbox.runAll(message.calls)))
      } else {
        const verdict = yield* judge({ text: message.content })
        if (verdict._tag === "Right") return verdict.right
        tell(verdict.left)
      }
    }
  },
  (work, { history }) => remembering(work, history),
)
