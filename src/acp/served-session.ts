import type {
  AgentContext,
  NewSessionRequest,
  PermissionOption,
  PromptResponse,
  RequestError,
  SessionUpdate,
} from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { RunEvent } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { cancelled } from "../domain/failure.ts"
import { realPath } from "../host/files.ts"
import type { Host } from "../host/host.ts"
import type { Turn } from "../session/make-turn.ts"
import type { SessionOptions, Task } from "../session/options.ts"
import { openSession, type Session } from "../session/session.ts"
import { diagnose } from "../sinks/stdio.ts"
import { giveUp } from "../tools/give-up.ts"
import type { Approve } from "../tools/policy/policy.ts"
import { responseTo } from "./outcome.ts"
import { serversOf } from "./requests.ts"
import { describeCall, replayOf, textContent, updatesOf } from "./updates.ts"

/** A Session whose events and questions go to an ACP client. */
export interface ServedSession {
  readonly id: string
  readonly prompt: (task: Task) => Effect.Effect<PromptResponse, RequestError>
  readonly cancel: Effect.Effect<void>
  readonly replay: Effect.Effect<void>
}

const CHOICES: Array<PermissionOption> = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
]

export const openServedSession = Effect.fnUntraced(function* (
  options: SessionOptions,
  { cwd, mcpServers }: Pick<NewSessionRequest, "cwd" | "mcpServers">,
  client: AgentContext,
): Effect.fn.Return<ServedSession, InitFailed, Host | Scope.Scope> {
  const running = new Set<Turn>()

  // A client that has left, or can't answer, has not approved.
  const approve: Approve = (call, question) =>
    Effect.tryPromise(() =>
      client.request("session/request_permission", {
        sessionId: session.id,
        toolCall: { ...describeCall(call, session.cwd), content: [textContent(question)] },
        options: CHOICES,
      }),
    ).pipe(
      Effect.map(({ outcome }) => outcome.outcome === "selected" && outcome.optionId === "allow"),
      Effect.orElseSucceed(() => false),
    )

  const session: Session = yield* openSession({
    ...options,
    folder: realPath(cwd),
    source: "acp",
    settings: { ...options.settings, config: mcpServers.length ? { mcp_servers: serversOf(mcpServers) } : undefined },
    approve,
    // The client may be a program, which must not take an apology for success.
    extension: (toolkit) => Effect.succeed({ ...toolkit, tools: [...toolkit.tools, giveUp()] }),
  })

  const send = (updates: ReadonlyArray<SessionUpdate>): Effect.Effect<void> =>
    Effect.forEach(
      updates,
      (update) =>
        Effect.ignore(Effect.tryPromise(() => client.notify("session/update", { sessionId: session.id, update }))),
      { discard: true },
    )

  const forward = (event: RunEvent): Effect.Effect<void> =>
    event._tag === "Warned"
      ? Effect.sync(() => diagnose(`warning: ${event.message}`))
      : send(updatesOf(event, session.cwd))

  return {
    id: session.id,
    prompt: (task) =>
      Effect.acquireUseRelease(
        Effect.tap(
          Effect.sync(() => session.prompt(task)),
          (turn) => void running.add(turn),
        ),
        (turn) =>
          Stream.runForEach(turn.events, forward).pipe(Effect.zipRight(turn.result), Effect.flatMap(responseTo)),
        (turn) => Effect.sync(() => running.delete(turn)),
      ),
    cancel: Effect.suspend(() => Effect.forEach([...running], (turn) => turn.cancel(cancelled()), { discard: true })),
    replay: Effect.suspend(() => send(session.messages().flatMap((message) => replayOf(message, session.cwd)))),
  }
})
