import { StringDecoder } from "node:string_decoder"
import { createParser } from "eventsource-parser"
import { badConfig, Partial } from "../domain/failure.ts"
import { parseJson } from "../domain/json.ts"
import { LIMITS, MIB } from "../domain/limits.ts"
import { classifyError, isErrorBody } from "./classify.ts"
import type { Reader } from "./dialects/dialect.ts"
import type { Draft } from "./draft.ts"

export interface ReplyParser {
  readonly feed: (bytes: Uint8Array) => void
  readonly end: () => void
}

/** One event may repeat the whole reply, in JSON's longer spelling. */
const MAX_EVENT_CHARS = 2 * LIMITS.replyChars

/**
 * Turns the bytes of a 200 response into a draft, however they are split. The first character says what they are,
 * since content types can't be trusted: a stream of events, one JSON reply, or a web page.
 */
export const makeReplyParser = (draft: Draft, reader: Reader): ReplyParser => {
  const decoder = new StringDecoder("utf8")
  let kind: "events" | "json" | undefined
  let json = ""

  const tooLarge = (): void => {
    draft.failure ??= new Partial({
      reason: "output_limit",
      message: `The reply is over the limit of ${LIMITS.replyChars / MIB} MiB.`,
    })
  }

  const take = (data: string, isError: boolean, read: (json: unknown) => boolean): void => {
    const value = parseJson(data)
    if (isError || isErrorBody(value)) draft.failure ??= classifyError({ body: value ?? data })
    // Anything that isn't an object is a keep-alive. A broken object was content, unless the reply had ended.
    const isUnderstood = !data.startsWith("{") || (value !== undefined && read(value))
    if (!isUnderstood && draft.ending === undefined)
      draft.failure ??= new Partial({
        reason: "stream_cut",
        message: "A part of the provider's reply was cut off or malformed.",
      })
    if (draft.size > LIMITS.replyChars) tooLarge()
  }

  const events = createParser({
    maxBufferSize: MAX_EVENT_CHARS,
    onEvent: ({ event, data }) => {
      if (draft.isClosed) return
      if (data.trimEnd() === "[DONE]") draft.isClosed = true
      else take(data.trimStart(), event === "error", reader.event)
    },
    onError: ({ type, field, value = "" }) => {
      if (type === "max-buffer-size-exceeded") {
        tooLarge()
        events.reset()
      } else if (field === "error") take(value, true, reader.event)
    },
  })

  const feedText = (piece: string): void => {
    const text = kind ? piece : piece.trimStart()
    if (text === "") return
    if (!kind && text.startsWith("<"))
      draft.failure ??= badConfig(
        "The base URL answered with a web page, such as a login page, and not as a model API.",
      )
    kind ??= /^[[{]/.test(text) ? "json" : "events"
    if (kind === "events") events.feed(text)
    else json += text
    if (json.length > MAX_EVENT_CHARS) tooLarge()
  }

  return {
    feed: (bytes) => {
      feedText(decoder.write(bytes))
      if (draft.isBlockOpen) draft.pulses++
    },
    end: () => {
      feedText(decoder.end())
      if (kind === "json") take(json, false, reader.whole)
      // Real servers leave out the blank line after their last event.
      else events.feed("\n\n")
    },
  }
}
