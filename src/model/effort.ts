import type { Effort } from "../config/schema.ts"

const LEVELS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const

export type ProviderEffort = (typeof LEVELS)[number]

/** The lowest of the model's levels that is as high as the one asked for, or else its highest. It may have none. */
export const fitEffort = (
  asked: Effort | undefined,
  taken: ReadonlyArray<string> = LEVELS,
): ProviderEffort | undefined => {
  if (asked === undefined) return undefined
  // Upstream's `ultra` is no provider's word.
  const least = LEVELS.indexOf(asked === "ultra" ? "max" : asked)
  const isTaken = (level: ProviderEffort): boolean => taken.includes(level)
  return LEVELS.slice(least).find(isTaken) ?? LEVELS.findLast(isTaken)
}
