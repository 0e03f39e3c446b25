import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Cancellation, withGrace } from "../domain/cancellation.ts"
import type { InitFailed } from "../domain/failure.ts"
import { EXIT, exitCodeOf, Interrupted } from "../domain/failure.ts"
import { printable } from "../domain/text.ts"
import { VERSION } from "../domain/version.ts"
import type { Host } from "../host/host.ts"
import type { SessionOptions, Task } from "../session/options.ts"
import { openSession } from "../session/session.ts"
import { openSink } from "../sinks/open-sink.ts"
import { diagnose } from "../sinks/stdio.ts"
import type { Approve } from "../tools/policy/policy.ts"
import type { Outcome } from "./command.ts"
import { deliver } from "./deliver.ts"
import { readLine } from "./read-line.ts"

/** One session, and a turn for each message. */
export const converse = Effect.fnUntraced(function* (
  options: SessionOptions,
  first: Task,
  verbose: boolean,
): Effect.fn.Return<Outcome, InitFailed, Cancellation | Host | Scope.Scope> {
  const cancellation = yield* Cancellation
  const history: Array<string> = []
  const oneQuestion = yield* Effect.makeSemaphore(1)
  let isAsking = false
  let task = first

  const approve: Approve = (_, question) =>
    Effect.gen(function* () {
      isAsking = true
      const typed = yield* readLine({ above: printable(question), prompt: "Go ahead? [y/N] ", history: [] })
      isAsking = false
      if (typed === "ctrl-c")
        cancellation.cancel(new Interrupted({ reason: "sigint", message: "Interrupted by SIGINT." }))
      return typed === "ctrl-c" ? yield* Effect.never : typed !== "ctrl-d" && /^y(es)?$/i.test(typed.line.trim())
    }).pipe(oneQuestion.withPermits(1))

  diagnose(`hermes-headless ${VERSION}. Ctrl-C stops a turn; Ctrl-D leaves.`)
  const session = yield* withGrace(openSession({ ...options, approve }), 0)
  while (session && !cancellation.reason()) {
    if (task.query.trim() === "") {
      const typed = yield* withGrace(readLine({ prompt: "> ", history }), 0)
      if (typed === "ctrl-d" || (typeof typed === "object" && /^\/(exit|quit)$/.test(typed.line.trim()))) break
      if (typeof typed === "object") task = { ...task, query: typed.line }
    } else {
      isAsking = false
      const sink = yield* Effect.promise(() =>
        openSink({ format: "pretty", verbose, progress: false, isPaused: () => isAsking }),
      )
      const { result, error } = yield* deliver(session.prompt(task, cancellation), sink)
      if (error && result.failure?.reason !== "sigint") diagnose(`hermes: ${error}`)
      task = { query: "", attached: "", images: [] }
    }
    if (cancellation.reason()?.reason === "sigint") cancellation.reset()
  }
  if (session?.messages().length) diagnose(`session_id: ${session.id}`)
  const why = cancellation.reason()
  return { code: why ? exitCodeOf(why, { requeues: false }) : EXIT.done }
}, Effect.scoped)
