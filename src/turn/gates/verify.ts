import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { randomHex } from "../../domain/random.ts"
import { lastCodePoints, oneLine } from "../../domain/text.ts"
import type { ToolContext } from "../../tools/context.ts"
import { runCommand } from "../../tools/terminal.ts"
import type { Prepared } from "../../tools/tool.ts"
import { Toolbox } from "../../tools/toolbox.ts"
import type { Gate } from "./gate.ts"

const TIMEOUT_SECONDS = 30 * 60

/** `--verify`: the caller's own command, run as a `terminal` call but not judged by the policy. */
export const verifyGate = (command: string, context: ToolContext): Gate => {
  const prepared: Prepared = {
    action: { _tag: "Command", command, cwd: context.cwd },
    run: (output) => runCommand(context, command, context.cwd, TIMEOUT_SECONDS, output),
  }
  const shown = context.masker.text(command)
  return {
    reason: "verify",
    notice: `When you finish, this check runs and must pass: ${shown}`,
    check: Effect.fnUntraced(function* (answer) {
      const call = {
        id: `verify_${randomHex(8)}`,
        name: "terminal",
        arguments: JSON.stringify({ command }),
      }
      const { isError, output } = yield* (yield* Toolbox).runUnguarded(call, prepared)
      if (!isError) return Either.right(answer)
      return Either.left({
        error: `The check "${oneLine(shown, 200)}" failed: ${oneLine(lastCodePoints(output, 300), 300)}`,
        feedback: `The check failed: ${shown}\n${output}\nMend the cause, not the check, and answer again.`,
      })
    }),
  }
}
