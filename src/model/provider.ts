import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Endpoint, isLoopback } from "../config/endpoint.ts"
import type { Masker } from "../config/mask.ts"
import type { ApiMode } from "../config/schema.ts"
import type { Settings } from "../config/settings.ts"
import type { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { once } from "../domain/once.ts"
import { randomHex } from "../domain/random.ts"
import { traced } from "../domain/span.ts"
import type { Host } from "../host/host.ts"
import { openHttpAgent } from "../host/http-agent.ts"
import { opensCall } from "./call-markup.ts"
import type { Dialect } from "./dialects/dialect.ts"
import { Draft } from "./draft.ts"
import { fitEffort } from "./effort.ts"
import { faultOf } from "./fault.ts"
import { silentOverflow } from "./full-window.ts"
import { send, withPath } from "./http.ts"
import type { Prompt, Reply } from "./model.ts"
import { makeOmissions } from "./omissions.ts"
import { receive } from "./receive.ts"
import type { BodyBuilder, RequestBody } from "./request-body.ts"
import { makeBodyBuilder } from "./request-body.ts"
import { afterReasoning } from "./visible-text.ts"

/** One endpoint, ready to be called. */
export interface Provider {
  readonly endpoint: Endpoint
  /** One attempt, with no retry. `onText` gets the reply's masked text as it arrives. */
  readonly attempt: (prompt: Prompt, onText: (text: string) => void) => Effect.Effect<Reply, Failure, Events>
}

const DIALECTS: Readonly<Record<ApiMode, () => Promise<Dialect>>> = {
  chat_completions: once(async () => (await import("./dialects/chat.ts")).chat),
  anthropic_messages: once(async () => (await import("./dialects/anthropic.ts")).anthropic),
  codex_responses: once(async () => (await import("./dialects/responses.ts")).responses),
}

const STALL_SECONDS = { remote: 600, loopback: 900 }

const servedModel = Effect.promise(() => import("./served-model.ts"))

export const openProvider = Effect.fnUntraced(function* (
  configured: Endpoint,
  { config, env }: Settings,
  masker: Masker,
): Effect.fn.Return<Provider, Failure, Host | Scope.Scope> {
  const dialect = yield* Effect.promise(DIALECTS[configured.dialect])
  const agent = yield* openHttpAgent(configured.url, env)
  const { sessionHeader } = configured.quirks
  const headers = {
    ...dialect.headers(configured),
    ...(sessionHeader && { [sessionHeader]: randomHex(32) }),
    ...configured.headers,
  }
  const endpoint = configured.model
    ? configured
    : yield* (yield* servedModel).withServedModel(configured, agent, headers)
  const url = withPath(endpoint.url, dialect.path)
  const effort = fitEffort(config.agent?.reasoning_effort, endpoint.efforts)
  const stallMs = 1000 * (config.agent?.stall_timeout_seconds ?? STALL_SECONDS[isLoopback(url) ? "loopback" : "remote"])
  const omissions = makeOmissions(endpoint.canSee)
  /** One for each conversation, found by its first message and freed with it. A call in progress holds its own. */
  const idleBuilders = new WeakMap<object, BodyBuilder>()
  let hasAnswered = false

  const request = Effect.fnUntraced(function* (
    prompt: Prompt,
    { bytes, origin }: RequestBody,
    onText: (text: string) => void,
  ): Effect.fn.Return<Reply, Failure, Events> {
    const draft = new Draft()
    const reader = dialect.reader(draft)
    const reception = { hasAnswered, endpoint, draft, reader, masker, stallMs, onText }
    const text = yield* receive((use) => send(agent, { url, headers, body: bytes }, use), reception)
    hasAnswered = true
    draft.failure ??= silentOverflow(draft, endpoint, prompt)

    const content = afterReasoning(draft.answer === undefined ? text : masker.text(draft.answer))
    const isCutInCall = draft.ending === "cap"
    const mayBeCut = isCutInCall && (prompt.purpose === "summary" || (prompt.tools.length > 0 && opensCall(content)))
    const fault = faultOf(draft, content, mayBeCut)
    if (fault) return yield* fault
    const calls = isCutInCall ? [] : draft.calls
    const data = isCutInCall ? undefined : reader.reasoning()
    const reasoning = data === undefined ? undefined : { origin, data }
    return { message: { role: "assistant", content, calls, reasoning }, usage: draft.usage, isCutInCall }
  })

  const attempt: Provider["attempt"] = (prompt, onText) =>
    Effect.suspend(() => {
      const [conversation = prompt] = prompt.messages
      const build = idleBuilders.get(conversation) ?? makeBodyBuilder(dialect, omissions.sendable)
      idleBuilders.delete(conversation)
      return Effect.matchEffect(
        traced("chat", endpoint.model, request(prompt, build({ endpoint, effort, prompt }), onText)),
        {
          onSuccess: (reply) => {
            idleBuilders.set(conversation, build)
            return Effect.succeed(reply)
          },
          onFailure: (failure) => (omissions.learnFrom(failure, prompt.messages) ? attempt(prompt, onText) : failure),
        },
      )
    })

  return { endpoint, attempt }
})
