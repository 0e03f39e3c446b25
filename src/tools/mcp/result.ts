import { isDeepStrictEqual } from "node:util"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { parseJson } from "../../domain/json.ts"
import type { Image } from "../../domain/message.ts"
import { imageFor } from "../images.ts"

const MAX_IMAGES = 8

const decodeResult = Schema.decodeUnknownOption(
  Schema.Struct({
    content: Schema.optional(Schema.NullOr(Schema.Array(Schema.Unknown))),
    structuredContent: Schema.optional(Schema.Unknown),
    isError: Schema.optional(Schema.Unknown),
  }),
)

const Resource = Schema.Struct({ uri: Schema.String, text: Schema.optional(Schema.String) })

const decodePart = Schema.decodeUnknownOption(
  Schema.Union(
    Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }),
    Schema.Struct({ type: Schema.Literal("image", "audio"), data: Schema.String }),
    Schema.Struct({ type: Schema.Literal("resource"), resource: Resource }),
    Schema.Struct({ type: Schema.Literal("resource_link"), uri: Schema.String }),
  ),
)

export interface CallResult {
  readonly text: string
  readonly images: ReadonlyArray<Image>
  readonly isError: boolean
}

/** All that a result holds, as far as the model can take it. What we don't know the shape of is shown as JSON. */
export const readResult = (answer: unknown, canSee: boolean): CallResult => {
  const result = Option.getOrUndefined(decodeResult(answer))
  if (!result) return { text: JSON.stringify(answer), images: [], isError: true }
  const { content, structuredContent } = result
  const isError = Boolean(result.isError)
  const images: Array<Image> = []

  const shown = (data: string): string => {
    if (isError || images.length === MAX_IMAGES) return "[image, not shown]"
    return Either.match(imageFor(Buffer.from(data, "base64"), canSee), {
      onRight: (image) => `[image ${images.push(image)}]`,
      onLeft: (why) => `[image, not shown: ${why}]`,
    })
  }
  const texts = (content ?? []).map((unread) => {
    const part = Option.getOrUndefined(decodePart(unread))
    switch (part?.type) {
      case "text":
        return part.text
      case "image":
        return shown(part.data)
      case "audio":
        return "[audio, not shown]"
      case "resource":
        return part.resource.text ?? `[binary resource ${part.resource.uri}]`
      case "resource_link":
        return `[resource ${part.uri}]`
      default:
        return JSON.stringify(unread)
    }
  })

  // Servers are asked to repeat their data as text, and many wrap a plain text in an object of one key.
  const [only, other] = Object.values(structuredContent ?? {})
  const repeats = (data: unknown): boolean =>
    texts.some((text) => text === data || isDeepStrictEqual(parseJson(text), data))
  const isNews = only !== undefined && !repeats(structuredContent) && !(other === undefined && repeats(only))
  return { text: [...texts, ...(isNews ? [JSON.stringify(structuredContent)] : [])].join("\n"), images, isError }
}
