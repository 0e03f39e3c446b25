import type { Endpoint } from "../../config/endpoint.ts"
import type { Listing } from "../../config/presets.ts"
import type { PriceTier } from "../../domain/usage.ts"
import { CLAUDE_MAX_TOKENS, isClaude } from "../dialects/dialect.ts"
import { CATALOGUE_DATE, MODELS } from "./models.ts"
import type { Prices, Row } from "./row.ts"

export { CATALOGUE_DATE }

/** Servers refuse a prompt and a cap that together pass the window, and a prompt may fill four fifths of it. */
const OUTPUT_SHARE = 0.2

const rowFor = (vendor: string, model: string): Row | undefined => {
  const rows = MODELS[vendor]?.() ?? {}
  const name = [model, model.replace(/^models\//, ""), model.replace(`${vendor}/`, "")].find((each) =>
    Object.hasOwn(rows, each),
  )
  return name === undefined ? undefined : rows[name]
}

const tierOf = ([above, input, output, cache_read, cache_write]: Prices): PriceTier => ({
  above,
  input,
  output,
  cache_read,
  cache_write,
})

/** Fills in what the config leaves open. A model that isn't listed stays as it is. */
export const withCatalogue = (endpoint: Endpoint, { vendor, isResold }: Listing): Endpoint => {
  const row = rowFor(vendor, endpoint.model)
  if (!row) return endpoint
  const [window, outputCap, canSee, efforts, ...prices] = row
  const room = Math.max(Math.floor(window * OUTPUT_SHARE), isClaude(endpoint) ? CLAUDE_MAX_TOKENS : 0)
  // OpenAI allows the whole cap when none is sent, and counts one that is sent against the rate limit.
  const cap = endpoint.quirks.usesMaxCompletionTokens ? undefined : Math.min(outputCap, room)
  return {
    ...endpoint,
    contextLength: endpoint.contextLength ?? window,
    maxTokens: endpoint.maxTokens ?? cap,
    prices: endpoint.prices.length > 0 || isResold ? endpoint.prices : prices.map(tierOf),
    efforts: efforts.split(" "),
    canSee,
  }
}
