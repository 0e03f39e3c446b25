import { expect, test } from "vitest"
import { partsOf } from "../../src/cli/review/parts.ts"

test("lines are numbered as in the new file, whatever they look like", () => {
  const patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ f()\n same\n--- old\n+++ new\n\\ No newline"
  expect(partsOf(patch, 1000)).toEqual([
    "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ f()\n9  same\n   --- old\n10 +++ new\n   \\ No newline",
  ])
})

test("a line longer than a part loses nothing, and each part names its file", () => {
  const parts = partsOf(`diff --git a/a b/a\n@@ -0,0 +1 @@\n+${"😀".repeat(5000)}`, 999)
  expect(parts.join("").match(/😀/gu)).toHaveLength(5000)
  for (const part of parts) expect(part).toMatch(/^diff --git a\/a b\/a/)
  expect(Math.max(...parts.map(({ length }) => length))).toBeLessThan(1100)
})
