import type * as HttpClient from "@effect/platform/HttpClient"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { type Endpoint, isLoopback } from "../config/endpoint.ts"
import type { Masker } from "../config/mask.ts"
import type { ApiMode } from "../config/schema.ts"
import type { Settings } from "../config/settings.ts"
import { Events } from "../domain/events.ts"
import { badConfig, type Failure } from "../domain/failure.ts"
import { traced } from "../domain/span.ts"
import { costOf } from "../domain/usage.ts"
import type { Host } from "../host/host.ts"
import { makeHttpClient } from "../host/http-client.ts"
import { classifyTransport } from "./classify.ts"
import type { Dialect } from "./dialects/dialect.ts"
import { Draft } from "./draft.ts"
import { faultOf } from "./fault.ts"
import { readBody, readSmallBody, send, withPath } from "./http.ts"
import type { Prompt, Reply } from "./model.ts"
import { makeReplyParser } from "./reply-parser.ts"
import { makeBodyBuilder } from "./request-body.ts"
import { watchForStall } from "./stall.ts"
import { visibleText } from "./visible-text.ts"

/** One endpoint, ready to be called. */
export interface Provider {
  readonly endpoint: Endpoint
  /** One attempt, with no retry. `onText` gets the reply's masked text as it arrives. */
  readonly attempt: (prompt: Prompt, onText: (text: string) => void) => Effect.Effect<Reply, Failure, Events>
}

export const DIALECTS: Readonly<Record<ApiMode, () => Promise<Dialect>>> = {
  chat_completions: async () => (await import("./dialects/chat.ts")).chat,
  anthropic_messages: async () => (await import("./dialects/anthropic.ts")).anthropic,
  codex_responses: async () => (await import("./dialects/responses.ts")).responses,
}

const STALL_SECONDS = { remote: 180, loopback: 900 }
const MODEL_LIST_SECONDS = 10

const askForModel = Effect.fnUntraced(function* (
  client: HttpClient.HttpClient,
  base: URL,
  headers: Readonly<Record<string, string>>,
): Effect.fn.Return<string, Failure> {
  const unknown = badConfig(`No model is named, and ${base.host} did not list one. Name one with -m.`)
  const list = yield* send(client, { url: withPath(base, (path) => `${path}/models`), headers }).pipe(
    Effect.flatMap(readSmallBody),
    Effect.timeoutFail({ duration: MODEL_LIST_SECONDS * 1000, onTimeout: () => unknown }),
  )
  const isList = Schema.is(Schema.Struct({ data: Schema.NonEmptyArray(Schema.Struct({ id: Schema.String })) }))
  return isList(list) ? list.data[0].id : yield* unknown
})

const annotate = ({ provider, model, url }: Endpoint, { usage, endingWord }: Draft): Effect.Effect<void> =>
  Effect.annotateCurrentSpan({
    "gen_ai.provider.name": provider,
    "gen_ai.request.model": model,
    "gen_ai.response.finish_reasons": endingWord ? [endingWord] : [],
    "gen_ai.usage.input_tokens": usage.input + usage.cache_read + usage.cache_write,
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
    "server.address": url.hostname,
  })

export const openProvider = Effect.fnUntraced(function* (
  configured: Endpoint,
  { config, env }: Settings,
  masker: Masker,
): Effect.fn.Return<Provider, Failure, Host | Scope.Scope> {
  const dialect = yield* Effect.promise(DIALECTS[configured.dialect])
  const client = yield* makeHttpClient(configured.url, env)
  const headers = { ...dialect.headers(configured), ...configured.headers }
  const endpoint = { ...configured, model: configured.model || (yield* askForModel(client, configured.url, headers)) }
  const url = withPath(endpoint.url, dialect.path)
  const buildBody = makeBodyBuilder(dialect)
  const stallMs = 1000 * (config.agent?.stall_timeout_seconds ?? STALL_SECONDS[isLoopback(url) ? "loopback" : "remote"])

  const attempt = Effect.fnUntraced(function* (
    prompt: Prompt,
    onText: (text: string) => void,
  ): Effect.fn.Return<Reply, Failure, Events> {
    const events = yield* Events
    const { bytes, origin } = buildBody({ endpoint, effort: config.agent?.reasoning_effort, prompt })
    const draft = new Draft()
    const reader = dialect.reader(draft)
    const parser = makeReplyParser(draft, reader)
    const visible = visibleText(masker.stream())
    let text = ""
    let isHeldUp = false

    const show = (piece: string): void => {
      text += piece
      if (piece) onText(piece)
    }
    // All the deltas of one read become one event.
    const consume = Effect.fnUntraced(function* (chunks: Chunk.Chunk<Uint8Array>): Effect.fn.Return<void, Failure> {
      Chunk.forEach(chunks, parser.feed)
      show(visible.push(draft.takeText()))
      if (draft.failure) return yield* draft.failure
      isHeldUp = true
      yield* events.delivered
      isHeldUp = false
    })
    const receive = send(client, { url, headers, body: bytes }).pipe(
      Effect.flatMap((response) => readBody(response, consume)),
      Effect.catchTag("ResponseError", ({ cause }) =>
        draft.isClosed ? Effect.void : Effect.fail(classifyTransport(cause, url)),
      ),
    )
    const settle = (exit: Exit.Exit<void, Failure>): Effect.Effect<void> =>
      Effect.suspend(() => {
        if (Exit.isSuccess(exit)) parser.end()
        show(
          visible.push(draft.takeText()) +
            visible.end(draft.ending === undefined || draft.ending === "cap" ? "cut" : "whole"),
        )
        const costUsd = draft.costUsd ?? (endpoint.pricing && costOf(draft.usage, endpoint.pricing))
        events.emit({ _tag: "Spent", usage: draft.usage, costUsd })
        return annotate(endpoint, draft)
      })
    yield* Effect.onExit(
      Effect.raceFirst(
        receive,
        watchForStall(draft, stallMs, () => isHeldUp),
      ),
      settle,
    )

    const content = draft.answer === undefined ? text : masker.text(draft.answer)
    const fault = faultOf(draft, content)
    if (fault) return yield* fault
    const isCutInCall = draft.ending === "cap"
    const calls = isCutInCall ? [] : draft.calls
    const data = isCutInCall ? undefined : reader.reasoning()
    const reasoning = data === undefined ? undefined : { origin, data }
    return { message: { role: "assistant", content, calls, reasoning }, usage: draft.usage, isCutInCall }
  })

  return { endpoint, attempt: (prompt, onText) => traced("chat", endpoint.model, attempt(prompt, onText)) }
})
