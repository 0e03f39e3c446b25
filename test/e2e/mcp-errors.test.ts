import { expect, test } from "vitest"
import { DONE, setUp } from "../support/harness.ts"

test("the last words of a server that died hold no part of its token, wherever they are cut", async () => {
  const token = "tk-51f0c9e2a7b44d18aa93c6e7"
  const args = ["-c", `echo "$API_TOKEN ${"x".repeat(380)}" >&2`]
  const t = await setUp([DONE], {
    config: { mcp_servers: { dying: { command: "sh", args, env: { API_TOKEN: token } } } },
  })
  const { ending, result } = await t.chat()
  expect(ending).toBe("1 InitFailed mcp")
  expect(result.error).toContain("xxx")
  expect(result.error).not.toContain(token.slice(-12))
})
