import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Changes, Since } from "../../workspace/changes/changes.ts"
import type { Gate } from "./gate.ts"

/** `--require-change`. */
export const requireChangeGate = (changes: Changes, since: () => Since): Gate => ({
  reason: "unchanged",
  notice: "The task is done only if you have changed a file.",
  check: (answer) =>
    Effect.match(
      Effect.suspend(() => changes.work(since())),
      {
        onFailure: ({ message }) => Either.left({ error: `Can't tell whether the run changed a file: ${message}.` }),
        onSuccess: (work) =>
          work.length > 0
            ? Either.right(answer)
            : Either.left({
                error: "The run changed no file, and --require-change asks for a change.",
                feedback:
                  "You have changed no file (ignored files don't count), and the task needs a change. " +
                  "Make it and answer again, or give up if there is none to make.",
              }),
      },
    ),
})
