/** USD a million tokens, for a call whose prompt has more than `above` tokens. */
export type Prices = readonly [above: number, input: number, output: number, cacheRead: number, cacheWrite: number]

/** One model. `efforts` are the levels that it takes, lowest first, with spaces between. Its prices may be unknown. */
export type Row = readonly [window: number, outputCap: number, canSee: boolean, efforts: string, ...Array<Prices>]
