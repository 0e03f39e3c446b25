import { expect, test } from "vitest"
import { classifyError, classifyTransport } from "../../src/model/classify.ts"

const error = (message, more = {}) => ({ error: { message, ...more } })

test.each([
  [429, error("x", { code: "insufficient_quota" }), "billing"],
  [400, error("Your credit balance is too low"), "billing"],
  [403, { error: "Your team has used all available credits" }, "billing"],
  [429, error("x", { details: { error_code: "enforced_spend_limit_reached" } }), "billing"],
  [
    429,
    [error("You exceeded your current quota, check your plan and billing details", { status: "RESOURCE_EXHAUSTED" })],
    "rate_limit",
  ],
  [413, error("Request too large on tokens per minute (TPM)", { code: "rate_limit_exceeded" }), "context_overflow"],
  [500, error("x", { type: "exceed_context_size_error" }), "context_overflow"],
  [400, { object: "error", message: "Prompt is too large for model with 32768 maximum" }, "context_overflow"],
  [400, error("max_tokens must be at least 1"), "rejected"],
  ...[
    "Your request exceeded model token limit: 262144 (requested: 300000)",
    "Prompt too long",
    "Prompt exceeds max length",
    "invalid params, context window exceeds limit",
    "Range of input length should be [1, 129024]",
    "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
    "Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).",
    "the input length exceeds the context length",
    "The input token count (9000) exceeds the maximum number of tokens allowed",
  ].map((words) => [400, error(words), "context_overflow"]),
  [413, "<html>Request Entity Too Large</html>", "context_overflow"],
  [400, error("Provider returned error", { metadata: { raw: "prompt is too long" } }), "context_overflow"],
  [400, [error("API key not valid. Please pass a valid API key.")], "auth"],
  [400, { error: "Incorrect API key provided: xa***" }, "auth"],
  [400, error("acme/x is not a valid model ID"), "model"],
  [500, error("error parsing tool call: raw='{'"), "malformed_call"],
  [409, "", "server_error"],
  [529, "", "overloaded"],
  [undefined, error("x", { code: 429 }), "rate_limit"],
  [undefined, error("x", { type: "authentication_error" }), "auth"],
  [
    undefined,
    error("x", { code: "tool_use_failed", failed_generation: "insufficient_quota", status_code: 400 }),
    "malformed_call",
  ],
  [undefined, { error: "something" }, "server_error"],
])("%s %j is %s", (status, body, reason) => expect(classifyError({ status, body }).reason).toBe(reason))

test.each([
  [{ "retry-after-ms": "250", "retry-after": "9" }, "", 250],
  [{ "retry-after": "1.5" }, "", 1500],
  [{ "retry-after": "Wed, 01 Jan 2020 00:00:00 GMT" }, "", undefined],
  [{ "retry-after": "-1" }, "", undefined],
  [{}, [error("x", { details: [{ retryDelay: "45.8s" }] })], 45_800],
  [{}, error("Please try again in 1m23.45s."), 83_450],
])("the wait in %j %j is %s", (headers, body, ms) =>
  expect(classifyError({ status: 429, headers, body }).retryAfterMs).toBe(ms),
)

test.each([
  ["ENOTFOUND", "config"],
  ["EAI_AGAIN", "connection"],
  ["ECONNREFUSED", "connection"],
  ["CERT_HAS_EXPIRED", "tls"],
])("%s is %s", (code, reason) =>
  expect(classifyTransport(Object.assign(new Error("x"), { code }), new URL("https://h")).reason).toBe(reason),
)

test("a host that has answered before does exist", () =>
  expect(
    classifyTransport(Object.assign(new Error("x"), { code: "ENOTFOUND" }), new URL("https://h"), true).reason,
  ).toBe("connection"))

test("x-should-retry makes a refusal worth another try", () =>
  expect(classifyError({ status: 400, headers: { "x-should-retry": "true" }, body: "" })._tag).toBe("RateLimited"))

test("OpenRouter's error quotes the provider behind it", () => {
  const body = error("Provider returned error", { metadata: { raw: JSON.stringify(error("tools.3: bad name")) } })
  expect(classifyError({ status: 400, body }).message).toContain("Provider returned error: tools.3: bad name")
})
