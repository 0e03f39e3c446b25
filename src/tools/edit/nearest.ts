import { firstCodePoints } from "../../domain/text.ts"

const COMPARED_CHARS = 160
const SHOWN_LINES = 30
const SHOWN_CHARS = 400

const pairsOf = (line: string): Set<string> => {
  const pairs = new Set<string>()
  for (let at = 1; at < Math.min(line.length, COMPARED_CHARS); at++) pairs.add(line.slice(at - 1, at + 1))
  return pairs
}

/** Each wanted line that the file has votes for where the passage would start; a rare line counts for more. */
const startByVotes = (lines: ReadonlyArray<string>, wanted: ReadonlyArray<string>): number | undefined => {
  const places = new Map(wanted.map((line): [string, Array<number>] => [line, []]))
  for (const [at, line] of lines.entries()) if (line.length > 3) places.get(line)?.push(at)
  const votes = new Map<number, number>()
  for (const [offset, line] of wanted.entries()) {
    const found = places.get(line) ?? []
    for (const at of found.slice(0, 100)) votes.set(at - offset, (votes.get(at - offset) ?? 0) + 1 / found.length)
  }
  return [...votes].sort(([, a], [, b]) => b - a)[0]?.[0]
}

const startByLikeness = (lines: ReadonlyArray<string>, wanted: ReadonlyArray<string>): number | undefined => {
  const longest = wanted.reduce((a, b) => (b.length > a.length ? b : a), "")
  const target = pairsOf(longest)
  let best: { readonly score: number; readonly at?: number } = { score: 0.4 }
  for (const [at, line] of lines.entries()) {
    const own = pairsOf(line)
    const score = (2 * [...own].filter((pair) => target.has(pair)).length) / (own.size + target.size)
    if (score > best.score) best = { score, at }
  }
  return best.at === undefined ? undefined : best.at - wanted.indexOf(longest)
}

const MAX_LINES_COMPARED = 200_000

/** The numbered lines of `file` that look most like `passage`, if any do. */
export const nearestPassage = (file: string, passage: string): string | undefined => {
  const lines = file.split(/\r?\n/, MAX_LINES_COMPARED)
  const bare = lines.map((line) => line.trim())
  const wanted = passage
    .trim()
    .split("\n", SHOWN_LINES)
    .map((line) => line.trim())
  const start = startByVotes(bare, wanted) ?? startByLikeness(bare, wanted)
  if (start === undefined) return undefined
  const first = Math.max(0, start - 1)
  return lines
    .slice(first, start + wanted.length + 1)
    .map((line, at) => `${first + at + 1}|${firstCodePoints(line, SHOWN_CHARS)}`)
    .join("\n")
}
