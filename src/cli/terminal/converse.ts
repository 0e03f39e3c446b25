import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { loadSettings } from "../../config/settings.ts"
import { Cancellation, withGrace } from "../../domain/cancellation.ts"
import type { Failure, InitFailed } from "../../domain/failure.ts"
import { EXIT, exitCodeOf } from "../../domain/failure.ts"
import { isTask } from "../../domain/history.ts"
import type { Message } from "../../domain/message.ts"
import { clip } from "../../domain/text.ts"
import { VERSION } from "../../domain/version.ts"
import type { Result } from "../../domain/wire.ts"
import { findGitRoot } from "../../host/files.ts"
import type { Host } from "../../host/host.ts"
import type { SessionOptions, Task } from "../../session/options.ts"
import { openSession } from "../../session/session.ts"
import { openSink } from "../../sinks/open-sink.ts"
import { diagnose, printLines } from "../../sinks/stdio.ts"
import type { Outcome } from "../command.ts"
import { deliver } from "../deliver.ts"
import { makeQuestions } from "./questions.ts"
import { readLine } from "./read-line.ts"
import { LEAVE, slashCommand } from "./slash-commands.ts"
import { openTypedHistory } from "./typed-history.ts"

const RECAP_CHARS = 1200

/** Where a resumed session left off. */
const recapOf = (messages: ReadonlyArray<Message>): Array<string> => {
  const [task, reply] = [
    messages.findLast(isTask),
    messages.findLast(({ role, content }) => role === "assistant" && content !== ""),
  ]
  if (!task) return []
  const hasReply = reply && messages.indexOf(reply) > messages.indexOf(task)
  return [
    `> ${clip(task.content.slice(0, task.asked), RECAP_CHARS)}`,
    hasReply ? clip(reply.content, RECAP_CHARS) : "(There was no answer.)",
    "",
  ]
}

/** `/undo` needs checkpoints, so a repository gets them unless the config has a word on that. */
const withUndo = Effect.fnUntraced(function* (
  options: SessionOptions,
): Effect.fn.Return<SessionOptions, InitFailed, Host> {
  const { overrides = [], ...rest } = options.settings ?? {}
  const { config, host } = yield* loadSettings({ profile: undefined, ignoreUserConfig: false, ...rest, overrides })
  if (config.checkpoints?.enabled !== undefined || !findGitRoot(options.folder ?? host.cwd)) return options
  return { ...options, settings: { ...rest, overrides: [...overrides, ["checkpoints.enabled", true]] } }
})

/** One session, and a turn for each message. */
export const converse = Effect.fnUntraced(function* (
  options: SessionOptions,
  first: Task,
  verbose: boolean,
): Effect.fn.Return<Outcome, Failure, Cancellation | Host | Scope.Scope> {
  const cancellation = yield* Cancellation
  const { ask, isAsking } = yield* makeQuestions
  diagnose(`hermes-headless ${VERSION}. Ctrl-C stops a turn, Ctrl-D leaves. See /help.`)
  const opening = openSession({
    ...(yield* withUndo(options)),
    approve: (_, question) => ask(question),
    askConsent: ask,
  })
  const session = yield* Effect.raceFirst(cancellation.awaited, opening)
  const history = yield* session.use(openTypedHistory)
  const results: Array<Result> = []
  yield* printLines(recapOf(session.messages()))

  /** What goes with the next message: at first the attachments, and later the news of an undo. */
  let pending: Omit<Task, "query"> = first
  const send = Effect.fnUntraced(function* (query: string) {
    const sink = yield* Effect.promise(() =>
      openSink({ format: "pretty", verbose, progress: false, isPaused: isAsking }),
    )
    const { result, error } = yield* deliver(session.prompt({ ...pending, query }, cancellation), sink)
    pending = {}
    results.push(result)
    if (error && result.failure?.reason !== "sigint") diagnose(`hermes: ${error}`)
  })

  const obey = Effect.fnUntraced(function* (message: string) {
    yield* history.add(message)
    const command = slashCommand(message, results)
    if (!command) return yield* send(message)
    const { lines, news } = yield* session.use(command)
    if (news) pending = { ...pending, news: [pending.news, news].filter(Boolean).join("\n") }
    yield* printLines(lines)
  })

  if (first.query) yield* send(first.query)
  while (true) {
    if (cancellation.reason()?.reason === "sigint") cancellation.reset()
    const typed = cancellation.reason()
      ? "ctrl-d"
      : yield* withGrace(readLine({ prompt: "> ", history: history.lines }), 0)
    const message = typeof typed === "object" ? typed.line.trim() : ""
    if (typed === "ctrl-d" || LEAVE.test(message)) break
    if (message) yield* obey(message)
  }
  if (session.messages().length > 0) diagnose(`session_id: ${session.id}`)
  const why = cancellation.reason()
  return { code: why ? exitCodeOf(why, { requeues: false }) : EXIT.done }
}, Effect.scoped)
