import * as Effect from "effect/Effect"
import { EXIT, Interrupted } from "../domain/failure.ts"
import { Interrupts, withGrace } from "../domain/interrupts.ts"
import { printable } from "../domain/text.ts"
import { VERSION } from "../domain/version.ts"
import type { RunOptions, RunRequest, Task } from "../run/request.ts"
import type { Result } from "../run/result.ts"
import { prettySink } from "../sinks/pretty.ts"
import { readLine } from "../sinks/prompt.ts"
import type { EventSink } from "../sinks/sink.ts"
import { diagnose } from "../sinks/stdio.ts"
import type { Approve } from "../tools/policy/policy.ts"
import type { Outcome } from "./command.ts"

/** Each message is an ordinary run that resumes the session of the one before. */
export const converse = Effect.fnUntraced(function* (
  options: RunOptions,
  first: Task,
  run: (request: RunRequest, sink: EventSink) => Effect.Effect<Result, never, Interrupts>,
): Effect.fn.Return<Outcome, never, Interrupts> {
  const interrupts = yield* Interrupts
  const history: Array<string> = []
  const oneQuestion = yield* Effect.makeSemaphore(1)
  let isAsking = false
  let { resume } = options
  let task = first

  const approve: Approve = (question) =>
    Effect.gen(function* () {
      isAsking = true
      const typed = yield* readLine({ above: printable(question), prompt: "Go ahead? [y/N] ", history: [] })
      isAsking = false
      if (typed === "ctrl-c") interrupts.raise(new Interrupted({ reason: "sigint", message: "Interrupted by SIGINT." }))
      return typed === "ctrl-c" ? yield* Effect.never : typed !== "ctrl-d" && /^y(es)?$/i.test(typed.line.trim())
    }).pipe(oneQuestion.withPermits(1))

  diagnose(`hermes-headless ${VERSION}. Ctrl-C stops a turn; Ctrl-D leaves.`)
  while (!interrupts.received()) {
    if (task.query.trim() === "") {
      const typed = yield* withGrace(readLine({ prompt: "> ", history }), 0)
      if (typed === "ctrl-d" || (typeof typed === "object" && /^\/(exit|quit)$/.test(typed.line.trim()))) break
      if (typeof typed === "object") task = { ...task, query: typed.line }
    } else {
      isAsking = false
      const result = yield* run(
        { ...options, resume, task, approve },
        prettySink(() => isAsking),
      )
      const { failure } = result
      if (failure && failure.reason !== "sigint") diagnose(`hermes: ${result.error}`)
      // A run that failed before it began may have left no session to go on with.
      if (resume === undefined && (failure?.type === "InitFailed" || failure?.reason === "storage"))
        return { code: result.exit_code }
      if (failure?.reason === "session" || failure?.reason === "output_closed" || failure?.reason === "defect")
        return { code: result.exit_code }
      resume = result.session_id
      task = { query: "", attached: "", images: [] }
    }
    if (interrupts.received()?.reason === "sigint") interrupts.clear()
  }
  if (resume) diagnose(`session_id: ${resume}`)
  return { code: interrupts.received() ? EXIT.interrupted : EXIT.done }
})
