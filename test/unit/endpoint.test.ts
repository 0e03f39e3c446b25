import { Either } from "effect"
import { expect, test } from "vitest"
import { resolveEndpoint } from "../../src/config/endpoint.ts"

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
