import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Masker } from "../config/mask.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import type { RunEvent } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { badConfig, cancelled, InitFailed } from "../domain/failure.ts"
import type { Message } from "../domain/message.ts"
import { services } from "../domain/services.ts"
import type { Host } from "../host/host.ts"
import { Workspace } from "../workspace/workspace.ts"
import type { Agent } from "./agent.ts"
import type { ChildOptions } from "./child.ts"
import { openChild } from "./child.ts"
import { outsideTurn } from "./listen.ts"
import type { Turn } from "./make-turn.ts"
import { makeTurn } from "./make-turn.ts"
import { beginTurn, openAgent, underSettings, within } from "./open.ts"
import type { SessionOptions, Task } from "./options.ts"
import { Publisher } from "./publisher.ts"
import { sessionLayer, settingsLayer } from "./services.ts"
import { StoredSession } from "./stored-session.ts"
import type { SessionServices } from "./toolkit.ts"
import { sessionServices } from "./toolkit.ts"

/** Keeps its connections, sandbox, worktree, MCP servers and background processes from one prompt to the next. */
export interface Session {
  readonly id: string
  readonly cwd: string
  readonly messages: () => ReadonlyArray<Message>
  /** Prompts take turns: one that is started while another runs waits for it. */
  readonly prompt: (task: Task, cancellation?: Cancellation) => Turn
  /** Runs work of the caller's own with the session's services. */
  readonly use: <A, E>(work: Effect.Effect<A, E, SessionServices>) => Effect.Effect<A, E>
  /** A session with a fresh conversation, on this one's resources. Its turns are not stored. */
  readonly child: (options: ChildOptions) => Effect.Effect<Session, InitFailed, Scope.Scope>
}

const asInitFailed = (failure: Failure): InitFailed =>
  failure._tag === "InitFailed" ? failure : badConfig(failure.message)

/** `opening` is what set-up had to say. Every turn gets its facts, and the first its warnings too. */
const sessionOf = Effect.fnUntraced(function* (
  agent: Agent,
  opening: ReadonlyArray<RunEvent>,
  isChild: boolean,
): Effect.fn.Return<Session, never, SessionServices | Scope.Scope> {
  const context = yield* sessionServices
  const [{ id }, workspace, masker] = yield* services(StoredSession, Workspace, Masker)
  const oneAtATime = yield* Effect.makeSemaphore(1)
  const running = new Set<Turn>()
  const facts = opening.filter((event) => event._tag === "Learned")
  let [unsaid, isClosed, children] = [opening, false, 0]
  yield* Effect.addFinalizer(() => {
    isClosed = true
    return Effect.forEach([...running], (each) => Effect.zipRight(each.cancel(cancelled()), each.result), {
      concurrency: "unbounded",
    })
  })

  const prompt: Session["prompt"] = (task, cancellation) => {
    const wasClosed = isClosed
    const answer = Effect.gen(function* () {
      const { events, announce } = yield* Publisher
      unsaid.forEach(events.emit)
      unsaid = facts
      if (wasClosed) return yield* new InitFailed({ reason: "session", message: `The session ${id} is closed.` })
      if (isClosed) return yield* cancelled()
      running.add(turn)
      yield* Effect.addFinalizer(() => Effect.sync(() => running.delete(turn)))
      const work = Effect.zipRight(isChild ? Effect.sync(announce) : beginTurn(task), agent.answer(task))
      return yield* oneAtATime.withPermits(1)(Effect.ensuring(work, isChild ? Effect.void : workspace.reportChanges))
    })
    const turn: Turn = makeTurn(Effect.provide(underSettings(task, answer), context), cancellation)
    return turn
  }

  const child: Session["child"] = (options) =>
    outsideTurn(openChild(agent.toolkit, `child-${++children}`, options), () => {}).pipe(
      Effect.flatMap((opened) => sessionOf(opened, facts, true)),
      Effect.mapError((failure) => masked(asInitFailed(failure), masker)),
      Effect.provide(context),
    )

  return {
    id,
    cwd: workspace.cwd,
    messages: () => agent.history.messages,
    prompt,
    use: (work) => Effect.provide(work, context),
    child,
  }
})

const masked = ({ reason, message }: InitFailed, masker: Masker): InitFailed =>
  new InitFailed({ reason, message: masker.text(message) })

/** The session ends with the scope, and cancels its turn if one is running. */
export const openSession = (options: SessionOptions): Effect.Effect<Session, InitFailed, Host | Scope.Scope> =>
  Effect.suspend(() => {
    const opening: Array<RunEvent> = []
    const open = within(
      sessionLayer,
      Effect.flatMap(openAgent, (agent) => sessionOf(agent, [...opening], false)),
    )
    const safely = Effect.flatMap(Masker, (masker) =>
      Effect.mapError(open, (failure) => masked(asInitFailed(failure), masker)),
    )
    return Effect.mapError(
      outsideTurn(within(settingsLayer(options), safely), (event) => opening.push(event)),
      asInitFailed,
    )
  })
