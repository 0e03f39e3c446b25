import { lookup } from "node:dns/promises"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type { Masker } from "../../config/mask.ts"
import type { Settings } from "../../config/settings.ts"
import { LIMITS } from "../../domain/limits.ts"
import { firstCodePoints, isBinary, plural } from "../../domain/text.ts"
import { attempt } from "../../host/attempt.ts"
import { Host } from "../../host/host.ts"
import type { Tool } from "../tool.ts"
import { defineTool, described, ToolError } from "../tool.ts"
import { isPublic } from "./addresses.ts"
import { convertHtml } from "./convert.ts"
import type { Download, Network } from "./download.ts"
import { download } from "./download.ts"

const MAX_URLS = 5
/** Each takes a thread, with a heap of its own. */
const CONVERSIONS_AT_ONCE = 2
/** Shared by a call's pages, so that together they fit what the model gets of a result. */
const DEFAULT_CHARS = LIMITS.modelOutputChars - 5000

const decoded = ({ bytes, contentType }: Download): string => {
  const declared = `${contentType} ${bytes.toString("latin1", 0, 1024).match(/<meta[^>]+charset[^>]+/i)?.[0] ?? ""}`
  const charset = declared.match(/charset=["']?([\w-]+)/i)?.[1]
  return (attempt(() => new TextDecoder(charset)) ?? new TextDecoder()).decode(bytes)
}

const textOfPage = Effect.fnUntraced(function* (page: Download): Effect.fn.Return<string, ToolError> {
  const { bytes, contentType, url } = page
  if (isBinary(bytes) || /^(image\/(?!svg)|audio|video|application\/pdf)/i.test(contentType))
    return yield* new ToolError({ message: `It is not text (${contentType || "no content type"}).` })
  const text = decoded(page)
  return /html/i.test(contentType || text.slice(0, 100)) ? yield* convertHtml(text, url) : text
})

export const webExtract = ({ config, env, host }: Settings, masker: Masker): Tool => {
  const network: Network = {
    env,
    lookUp: (name) => lookup(name, { all: true }),
    isAllowed: config.web?.allow_private ? undefined : isPublic,
  }
  const converting = Effect.unsafeMakeSemaphore(CONVERSIONS_AT_ONCE).withPermits(1)
  const extract = Effect.fnUntraced(function* (url: string, chars: number) {
    const page = yield* Effect.provideService(download(url, network), Host, host)
    const text = masker.text(yield* converting(textOfPage(page)))
    const shown = firstCodePoints(text, chars)
    const body = shown.trim() || "[The page has no text. It may need JavaScript.]"
    if (shown.length < text.length)
      return `${body}\n[Cut: raise char_limit for all ${plural(text.length, "character")}.]`
    return page.isCut ? `${body}\n[Cut: the rest is past the size limit.]` : body
  })
  return defineTool({
    name: "web_extract",
    description: "Read web pages, as Markdown.",
    isReadOnly: true,
    input: Schema.Struct({
      urls: described(Schema.Array(Schema.String), `At most ${MAX_URLS}`),
      char_limit: Schema.optional(described(Schema.Number, "For each page")),
    }),
    aliases: { urls: ["url"] },
    run: Effect.fnUntraced(function* ({ urls, char_limit = 0 }, output) {
      if (urls.length === 0 || urls.length > MAX_URLS)
        return yield* new ToolError({ message: `Give from 1 to ${MAX_URLS} URLs.` })
      const chars = char_limit >= 1 ? char_limit : DEFAULT_CHARS / urls.length
      const pages = yield* Effect.forEach(urls, (url) => Effect.either(extract(url, chars)), {
        concurrency: "unbounded",
      })
      const texts = pages.map(
        (page, at) => `<${urls[at]}>\n${Either.getOrElse(page, ({ message }) => `[Not read: ${message}]`)}`,
      )
      output.write(Buffer.from(texts.join("\n\n")))
      return pages.some(Either.isRight) ? { text: "" } : yield* new ToolError({ message: "" })
    }),
  })
}
