import { Either } from "effect"
import { expect, test } from "vitest"
import { resolveEndpoint } from "../../src/config/endpoint.ts"
import { PRESETS } from "../../src/config/presets.ts"
import { costOf, noUsage } from "../../src/domain/usage.ts"
import { withCatalogue } from "../../src/model/catalogue/catalogue.ts"
import { anthropic } from "../../src/model/dialects/anthropic.ts"
import { chat } from "../../src/model/dialects/chat.ts"
import { responses } from "../../src/model/dialects/responses.ts"
import { fitEffort } from "../../src/model/effort.ts"

// Pure: no address here is ever called.

const KEYS = {
  OPENAI_API_KEY: "openai-key",
  ANTHROPIC_API_KEY: "anthropic-key",
  OPENROUTER_API_KEY: "your-key-here",
  HF_TOKEN: "hf",
}

test.each([
  [{}, KEYS, "api.anthropic.com anthropic-key claude-opus-5-5"],
  [{}, { HF_TOKEN: "hf" }, "credentials"],
  [{ provider: "OpenAI-API", default: "openai/gpt-x" }, KEYS, "api.openai.com openai-key gpt-x"],
  [
    { provider: "anthropic", base_url: "https://openrouter.ai/api/v1" },
    KEYS,
    "api.anthropic.com anthropic-key claude-opus-5-5",
  ],
  [{ base_url: "https://api.openai.com/v1", default: "m" }, KEYS, "api.openai.com openai-key m"],
  [{ base_url: "https://api.openai.com.example/v1", default: "m" }, KEYS, "api.openai.com.example undefined m"],
  [{ provider: "custom", base_url: "https://api.openai.com/v1", default: "m" }, KEYS, "api.openai.com undefined m"],
  [
    { provider: "claude", default: "anthropic/claude-opus-5.5" },
    KEYS,
    "api.anthropic.com anthropic-key claude-opus-5-5",
  ],
  [{ provider: "nous-api", default: "m" }, { NOUS_API_KEY: "k" }, "inference-api.nousresearch.com k m"],
  [{ provider: "kimi-coding" }, { KIMI_API_KEY: "sk-kimi-1" }, "api.kimi.com sk-kimi-1 kimi-for-coding"],
  [{ provider: "kimi-coding" }, { KIMI_API_KEY: "sk-1" }, "api.moonshot.ai sk-1 kimi-k2.7-code"],
  [{}, { AWS_BEARER_TOKEN_BEDROCK: "k" }, "bedrock-mantle.us-east-1.api.aws k anthropic.claude-opus-5-5"],
  [
    { provider: "bedrock", default: "eu.anthropic.claude-haiku-4-5-20251001-v1:0" },
    { AWS_BEARER_TOKEN_BEDROCK: "k", AWS_REGION: "eu-west-1" },
    "bedrock-mantle.eu-west-1.api.aws k anthropic.claude-haiku-4-5",
  ],
  [{ provider: "bedrock" }, { AWS_BEARER_TOKEN_BEDROCK: "k", AWS_REGION: "x.example/" }, "config"],
  [{ provider: "bedrock" }, { AWS_ACCESS_KEY_ID: "k" }, "credentials"],
  [{ default_headers: { a: "b\nc" } }, KEYS, "config"],
  [{ provider: "openrouter" }, KEYS, "credentials"],
  [{ provider: "azure", default: "m" }, { AZURE_FOUNDRY_API_KEY: "k" }, "config"],
  [{ provider: "groq" }, { GROQ_API_KEY: "a\nb" }, "credentials"],
  [{ provider: "custom", base_url: "localhost:8080" }, {}, "config"],
])("%j with %j is %s", (model, env, expected) => {
  const endpoint = resolveEndpoint(model, { config: {}, env, home: { path: "/none" } })
  expect(
    Either.match(endpoint, {
      onLeft: ({ reason }) => reason,
      onRight: ({ url, key, model }) => `${url.host} ${key} ${model}`,
    }),
  ).toBe(expected)
})

const resolved = (entry, config = {}) => {
  const endpoint = Either.getOrThrow(
    resolveEndpoint({ api_key: "k", ...entry }, { config, env: {}, home: { path: "/none" } }),
  )
  return endpoint.listing ? withCatalogue(endpoint, endpoint.listing) : endpoint
}

test.each([
  ["azure", "gpt-6.2-sol", "https://r.openai.azure.com/openai/v1", "codex_responses"],
  ["azure", "DeepSeek-V4", "https://r.openai.azure.com/openai/v1", "chat_completions"],
  ["azure", "prod", "https://r.openai.azure.com/openai/deployments/prod?api-version=1", "chat_completions"],
  ["custom", "gpt-6.2-sol", "https://api.openai.com/v1", "codex_responses"],
  ["opencode-zen", "claude-opus-5-5", undefined, "anthropic_messages"],
  ["opencode-zen", "gpt-6.2-sol", undefined, "codex_responses"],
  ["opencode-go", "minimax-m4", undefined, "anthropic_messages"],
  ["opencode-go", "glm-5.4", undefined, "chat_completions"],
])("%s with %s at %s speaks %s", (provider, model, base_url, dialect) =>
  expect(resolved({ provider, model, base_url }).dialect).toBe(dialect),
)

test.each(PRESETS.filter(({ model }) => model))("the catalogue has the default model of $names.0", (preset) => {
  const { contextLength, maxTokens = 32_000, prices } = resolved({ provider: preset.names[0] })
  expect(maxTokens).toBeGreaterThan(16_000)
  expect(maxTokens).toBeLessThan(contextLength / 3)
  expect(prices.length > 0).toBe(!preset.listing?.isResold)
})

test("the config beats the catalogue, and an unknown model has nothing from it", () => {
  const given = { context_length: 9000, max_tokens: 500, pricing: { input: 1, output: 2 } }
  expect(resolved({ provider: "xai", ...given })).toMatchObject({
    contextLength: 9000,
    maxTokens: 500,
    prices: [given.pricing],
  })
  expect(resolved({ provider: "xai", model: "constructor" })).toMatchObject({ maxTokens: undefined, prices: [] })
})

test("a named provider's price and limits are its own model's", () => {
  const work = { base_url: "http://h/v1", default_model: "a", max_tokens: 5, pricing: { input: 1, output: 2 } }
  expect(resolved({ provider: "work" }, { providers: { work } }).prices).toHaveLength(1)
  expect(resolved({ provider: "work", default: "b" }, { providers: { work } })).toMatchObject({
    maxTokens: undefined,
    prices: [],
  })
})

test("a long prompt is priced at its tier", () => {
  const tiers = [0, 1000].map((above) => ({ above, input: above ? 4 : 2, output: 0, cache_read: 0 }))
  expect(costOf({ ...noUsage, input: 1000 }, tiers)).toBe(0.002)
  expect(costOf({ ...noUsage, input: 1000, cache_read: 1 }, tiers)).toBe(0.004)
})

test.each([
  ["anthropic", "none", "low"],
  ["openai", "ultra", "max"],
  ["groq", "max", "high"],
  ["xai", "max", "xhigh"],
  ["mistral", "low", "high"],
  ["mistral", "none", "none"],
  ["moonshot", "high", undefined],
  ["vllm", "minimal", "minimal"],
])("at %s, the effort %s is sent as %s", (provider, asked, sent) =>
  expect(fitEffort(asked, resolved({ provider }).efforts)).toBe(sent),
)

test.each([
  [{ provider: "anthropic" }, anthropic, { max_tokens: 128_000, tools: [{ eager_input_streaming: true }] }],
  [
    { provider: "bedrock", model: "claude-next" },
    anthropic,
    { max_tokens: 64_000, tools: [{ eager_input_streaming: undefined }] },
  ],
  [{ provider: "anthropic", model: "claude-opus-4-1" }, anthropic, { max_tokens: 32_000 }],
  [{ provider: "openai" }, responses, { max_output_tokens: undefined }],
  [{ provider: "groq", model: "unlisted" }, chat, { max_tokens: 8192 }],
  [{ provider: "deepseek" }, chat, { thinking: { type: "disabled" } }],
])("a request to %j has the fields that it needs", (entry, dialect, fields) => {
  const prompt = { system: "", tools: [{ name: "t" }] }
  expect(dialect.fields({ endpoint: resolved(entry), effort: "none", prompt })).toMatchObject(fields)
})
