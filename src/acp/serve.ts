import { isAbsolute } from "node:path"
import { Readable } from "node:stream"
import {
  type AgentContext,
  agent,
  type InitializeResponse,
  type NewSessionRequest,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Scope from "effect/Scope"
import { VERSION } from "../domain/version.ts"
import type { Host } from "../host/host.ts"
import type { SessionOptions } from "../session/options.ts"
import { writeOut } from "../sinks/stdio.ts"
import { sessionError } from "./outcome.ts"
import { taskOf } from "./requests.ts"
import type { ServedSession } from "./served-session.ts"
import { openServedSession } from "./served-session.ts"

const ABOUT: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "hermes-headless", version: VERSION },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { close: {} },
  },
}

interface OpenSession extends ServedSession {
  readonly close: Effect.Effect<void>
}

/** Serves sessions on stdin and stdout until the client leaves. They all end with the scope. */
export const serve = Effect.fnUntraced(function* (
  options: SessionOptions,
): Effect.fn.Return<void, never, Host | Scope.Scope> {
  const sessions = new Map<string, OpenSession>()
  const all = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.parallel)
  const answer: <A>(work: Effect.Effect<A, RequestError, Host>) => Promise<A> =
    yield* FiberSet.makeRuntimePromise<Host>()

  const open = Effect.fnUntraced(function* (request: NewSessionRequest, client: AgentContext, resume?: string) {
    if (!isAbsolute(request.cwd))
      return yield* Effect.fail(RequestError.invalidParams(undefined, "cwd must be an absolute path"))
    const scope = yield* Scope.fork(all, ExecutionStrategy.sequential)
    const close = Scope.close(scope, Exit.void)
    const session = yield* openServedSession({ ...options, resume }, request, client).pipe(
      Scope.extend(scope),
      Effect.onError(() => close),
      Effect.mapError(sessionError),
    )
    sessions.set(session.id, { ...session, close: Effect.map(close, () => void sessions.delete(session.id)) })
    return session
  })

  const find = (id: string): OpenSession => {
    const session = sessions.get(id)
    if (!session) throw sessionError({ reason: "session", message: `No session "${id}" is open.` })
    return session
  }

  const load = Effect.fnUntraced(function* (request: NewSessionRequest, client: AgentContext, id: string) {
    // The request may name other servers, so a session that is open is opened afresh.
    yield* sessions.get(id)?.close ?? Effect.void
    yield* (yield* open(request, client, id)).replay
    return {}
  })

  const output = new WritableStream<Uint8Array>({
    write: (bytes) => Effect.runPromise(writeOut(Buffer.from(bytes).toString())),
  })
  const connection = agent({ name: "hermes-headless" })
    .onRequest("initialize", () => ABOUT)
    .onRequest("session/new", ({ params, client }) =>
      answer(Effect.map(open(params, client), ({ id }) => ({ sessionId: id }))),
    )
    .onRequest("session/load", ({ params, client }) => answer(load(params, client, params.sessionId)))
    .onRequest("session/prompt", ({ params }) => answer(find(params.sessionId).prompt(taskOf(params.prompt))))
    .onRequest("session/close", ({ params }) => answer(Effect.as(find(params.sessionId).close, {})))
    .onNotification("session/cancel", ({ params }) => answer(sessions.get(params.sessionId)?.cancel ?? Effect.void))
    .connect(ndJsonStream(output, Readable.toWeb(process.stdin)))
  yield* Effect.promise(() => connection.closed)
})
