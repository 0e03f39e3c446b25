/** Token counts. `input` leaves out what was read from or written to the provider's cache. */
export interface Usage {
  readonly input: number
  readonly output: number
  readonly cache_read: number
  readonly cache_write: number
}

/** USD a million tokens. */
export interface Pricing {
  readonly input: number
  readonly output: number
  readonly cache_read?: number | undefined
  readonly cache_write?: number | undefined
}

/** The prices for a call whose prompt has more than `above` tokens. */
export interface PriceTier extends Pricing {
  readonly above: number
}

export const noUsage: Usage = { input: 0, output: 0, cache_read: 0, cache_write: 0 }

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  output: a.output + b.output,
  cache_read: a.cache_read + b.cache_read,
  cache_write: a.cache_write + b.cache_write,
})

export const totalTokens = (usage: Usage): number => usage.input + usage.output + usage.cache_read + usage.cache_write

export const promptTokens = (usage: Usage): number => usage.input + usage.cache_read + usage.cache_write

/** The cost of one call, if there are prices. Cached tokens with no price of their own cost as much as input. */
export const costOf = (usage: Usage, tiers: ReadonlyArray<PriceTier>): number | undefined => {
  const price = tiers.findLast(({ above }) => promptTokens(usage) > above) ?? tiers[0]
  if (!price) return undefined
  const perMillion =
    usage.input * price.input +
    usage.output * price.output +
    usage.cache_read * (price.cache_read ?? price.input) +
    usage.cache_write * (price.cache_write ?? price.input)
  return perMillion / 1e6
}
