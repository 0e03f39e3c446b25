import * as fc from "effect/FastCheck"

// Seeded and quick by default. For a long search: FUZZ_RUNS=100000 FUZZ_SEED=7 npx vitest run test/unit
const settings = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 300) }

export const forAll = (arbitraries: Array<fc.Arbitrary<unknown>>, check: (...values) => void) =>
  fc.assert(
    fc.property(fc.tuple(...arbitraries), (values) => void check(...values)),
    settings,
  )

/** Text made of a few pieces, so that they meet in every order. */
export const textOf = (pieces: Array<string>, maxLength = 20) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((parts) => parts.join(""))

export const cuts = fc.array(fc.nat(), { maxLength: 30 })

/** Splits a string or a buffer at the given places, taken modulo its length. */
export const splitAt = (whole, places: Array<number>) => {
  const edges = [0, ...places.map((place) => place % (whole.length + 1)).sort((a, b) => a - b), whole.length]
  return edges.slice(1).map((end, at) => whole.slice(edges[at], end))
}
