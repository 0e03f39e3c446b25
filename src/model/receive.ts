import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Endpoint } from "../config/endpoint.ts"
import type { Masker } from "../config/mask.ts"
import type { RunEvent } from "../domain/events.ts"
import { Events } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { costOf, promptTokens, totalTokens } from "../domain/usage.ts"
import type { HttpResponse, TransportError } from "../host/http.ts"
import { classifyTransport } from "./classify.ts"
import type { Reader } from "./dialects/dialect.ts"
import type { Draft } from "./draft.ts"
import { makeReplyParser } from "./reply-parser.ts"
import { watchForRunOn } from "./run-on.ts"
import { watchForStall } from "./stall.ts"
import { visibleText } from "./visible-text.ts"

/** Sends the request, and has `use` read the response. */
export type Send = (
  use: (response: HttpResponse) => Effect.Effect<void, Failure | TransportError>,
) => Effect.Effect<void, Failure | TransportError>

export interface Reception {
  /** Whether this host has answered an earlier request. */
  readonly hasAnswered: boolean
  readonly endpoint: Endpoint
  readonly draft: Draft
  readonly reader: Reader
  readonly masker: Masker
  readonly stallMs: number
  readonly onText: (text: string) => void
}

const annotate = ({ provider, model, url }: Endpoint, { usage, endingWord }: Draft): Effect.Effect<void> =>
  Effect.annotateCurrentSpan({
    "gen_ai.provider.name": provider,
    "gen_ai.request.model": model,
    "gen_ai.response.finish_reasons": endingWord ? [endingWord] : [],
    "gen_ai.usage.input_tokens": promptTokens(usage),
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
    "server.address": url.hostname,
  })

const spending = ({ usage, costUsd, ending, failure, size }: Draft, { prices }: Endpoint): RunEvent | undefined => {
  const listed = costUsd ?? costOf(usage, prices)
  if (costUsd !== undefined || totalTokens(usage) > 0) return { _tag: "Spent", usage, costUsd: listed }
  // A whole reply with no counts was not free: its cost is unknown.
  if (ending !== undefined && !failure && size > 0) return { _tag: "Spent", usage, costUsd: undefined }
  return listed === undefined ? undefined : { _tag: "Spent", usage, costUsd: 0 }
}

/** Reads a response into the draft, and gives its visible text. What it cost is emitted however that ends. */
export const receive = Effect.fnUntraced(function* (
  send: Send,
  { hasAnswered, endpoint, draft, reader, masker, stallMs, onText }: Reception,
): Effect.fn.Return<string, Failure, Events> {
  const events = yield* Events
  const parser = makeReplyParser(draft, reader)
  const visible = visibleText(masker.stream())
  // A reply that we stop never gets its counts, which a price can't do without.
  const runOn = endpoint.prices.length === 0 && !endpoint.quirks.isOpenRouter ? watchForRunOn() : undefined
  let text = ""
  let isHeldUp = false

  const show = (piece: string): void => {
    text += piece
    if (piece) onText(piece)
  }
  const read = Effect.fnUntraced(function* ({ pull }: HttpResponse): Effect.fn.Return<void, Failure | TransportError> {
    // All the deltas of one read become one event.
    for (let bytes = yield* pull; bytes; bytes = yield* pull) {
      parser.feed(bytes)
      show(visible.push(draft.takeText()))
      if (draft.failure) return yield* draft.failure
      const calls = draft.ending === undefined && draft.calls.length === 0 ? runOn?.(text) : undefined
      if (calls !== undefined) draft.stopAt(calls)
      isHeldUp = true
      yield* events.delivered
      isHeldUp = false
    }
  })
  const exchanged = Effect.catchTag(send(read), "TransportError", ({ cause }) =>
    draft.isClosed ? Effect.void : Effect.fail(classifyTransport(cause, endpoint.url, hasAnswered)),
  )
  const settle = (exit: Exit.Exit<void, Failure>): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (Exit.isSuccess(exit)) parser.end()
      const isCut = draft.ending === undefined || draft.ending === "cap" || draft.ending === "full"
      show(visible.push(draft.takeText()) + visible.end(isCut ? "cut" : "whole"))
      const spent = spending(draft, endpoint)
      if (spent) events.emit(spent)
      return annotate(endpoint, draft)
    })
  const stall = watchForStall(draft, stallMs, () => isHeldUp)
  yield* Effect.onExit(Effect.raceFirst(exchanged, stall), settle)
  return text
})
