import { structuredPatch } from "diff"

const TIME_LIMIT_MS = 2000

/** The hunks of a unified diff, a line an element. */
export const diffLines = (before: string, after: string): Array<string> => {
  const patch = structuredPatch("", "", before, after, undefined, undefined, { context: 3, timeout: TIME_LIMIT_MS })
  if (!patch) return ["(too many changes to show)"]
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`
  return patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ])
}
