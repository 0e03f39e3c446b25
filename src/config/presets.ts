import type { Env } from "../host/host.ts"
import type { ApiMode } from "./schema.ts"

/** Where a provider departs from its dialect. */
export interface Quirks {
  /** The header that carries the key, if it is not the dialect's own. */
  readonly keyHeader?: "api-key"
  /** OpenAI refuses `max_tokens` for reasoning models; most others refuse or ignore the newer name. */
  readonly usesMaxCompletionTokens?: true
  /** Every past reply with tool calls must carry `reasoning_content`. */
  readonly needsReasoningContent?: true
  /** Every past tool call must carry a thought signature. */
  readonly needsThoughtSignatures?: true
  /** Unknown fields are refused, call ids are nine characters, and a user message can't follow a tool's. */
  readonly isMistral?: true
  /** Takes `reasoning.effort`, and reports the cost. */
  readonly isOpenRouter?: true
  /** Passes cache marks on to Claude, which caches nothing without them. */
  readonly passesCacheMarks?: true
  /** Has no effort `none`: thinking is turned off by a field of its own. */
  readonly hasThinkingSwitch?: true
  /** Drops the start of a prompt that is too long, with no error. */
  readonly truncatesPrompts?: true
  /** The header that ties a run's requests together. */
  readonly sessionHeader?: string
  /** For a model that the catalogue doesn't list. */
  readonly contextLength?: number
  readonly maxTokens?: number
  readonly extraBody?: Readonly<Record<string, unknown>>
}

/** Where in the catalogue a provider's models are. */
export interface Listing {
  readonly vendor: string
  /** They are that vendor's models, but not at its prices. */
  readonly isResold?: true
}

export interface Preset {
  /** Ours first, then upstream's. */
  readonly names: readonly [string, ...Array<string>]
  readonly url?: string
  readonly urlVariables: ReadonlyArray<string>
  readonly keyVariables: ReadonlyArray<string>
  readonly dialect?: ApiMode
  readonly model?: string
  /** By default, under the preset's own name. */
  readonly listing?: Listing
  /** How the vendor's own API spells a model's name. */
  readonly spell?: (model: string) => string
  /** What depends on the key, the environment or the model. */
  readonly adapt?: (given: { key: string; env: Env; model: string; url: string }) => Partial<Preset>
  /** Runs on the user's machine and needs no key. */
  readonly isLocal?: true
  /** Its key variable serves other programs too, so it is no sign that the user wants this provider. */
  readonly sharesKey?: true
  readonly quirks?: Quirks
}

/** A preset whose variables are `PREFIX_API_KEY` and `PREFIX_BASE_URL`. */
const vendor = (
  names: Preset["names"],
  prefix: string,
  url: string | undefined,
  rest: Partial<Preset> = {},
): Preset => ({
  names,
  url,
  urlVariables: [`${prefix}_BASE_URL`],
  keyVariables: [`${prefix}_API_KEY`],
  ...rest,
})

const KIMI_CODING_PLAN: Partial<Preset> = {
  url: "https://api.kimi.com/coding/v1",
  model: "kimi-for-coding",
  listing: { vendor: "kimi-coding" },
}

/** Newer GPT models refuse tools on Chat Completions, which is all that other makers' models and the older URLs speak. */
const azureDialect: Preset["adapt"] = ({ model, url }) =>
  url.includes("/deployments/") ||
  /deepseek|llama|stral|phi-|grok|kimi|qwen|glm|cohere|gpt-oss|mai-|router/i.test(model)
    ? {}
    : { dialect: "codex_responses" }

const opencodeDialect = ({ model }: { model: string }): Partial<Preset> => {
  if (/^(gpt|grok|muse)-/.test(model)) return { dialect: "codex_responses" }
  return /^(claude-|qwen)/.test(model) ? { dialect: "anthropic_messages" } : {}
}
const OPENCODE: Partial<Preset> = { quirks: { sessionHeader: "x-opencode-session" }, adapt: opencodeDialect }

const bedrockIn = (region = "us-east-1"): string =>
  `https://bedrock-mantle.${encodeURIComponent(region)}.api.aws/anthropic`

/** With no provider configured, the first of these whose key is set is used. */
export const PRESETS: ReadonlyArray<Preset> = [
  vendor(["openrouter"], "OPENROUTER", "https://openrouter.ai/api/v1", {
    model: "moonshotai/kimi-k2.7-code",
    quirks: { isOpenRouter: true, passesCacheMarks: true },
  }),
  vendor(["anthropic", "claude"], "ANTHROPIC", "https://api.anthropic.com", {
    dialect: "anthropic_messages",
    model: "claude-opus-5-5",
    spell: (model) => model.replace(/^anthropic\//, "").replace(/(?<=\d)\.(?=\d)/g, "-"),
    quirks: { contextLength: 200_000 },
  }),
  vendor(["openai", "openai-api"], "OPENAI", "https://api.openai.com/v1", {
    dialect: "codex_responses",
    model: "gpt-6.2-sol",
    spell: (model) => model.replace(/^openai\//, ""),
    quirks: { usesMaxCompletionTokens: true, contextLength: 272_000 },
  }),
  vendor(["nous", "nous-api", "nous-portal"], "NOUS", "https://inference-api.nousresearch.com/v1", {
    model: "moonshotai/kimi-k2.7-code",
    listing: { vendor: "openrouter", isResold: true },
    quirks: { passesCacheMarks: true, extraBody: { tags: ["user=hermes-headless"] } },
  }),
  vendor(["gemini", "google"], "GEMINI", "https://generativelanguage.googleapis.com/v1beta/openai", {
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    model: "gemini-4-argon",
    quirks: { needsThoughtSignatures: true },
  }),
  vendor(["deepseek"], "DEEPSEEK", "https://api.deepseek.com/v1", {
    model: "deepseek-v4-pro",
    quirks: { needsReasoningContent: true, hasThinkingSwitch: true },
  }),
  vendor(["xai", "grok"], "XAI", "https://api.x.ai/v1", { model: "grok-4.7" }),
  vendor(["groq"], "GROQ", "https://api.groq.com/openai/v1", {
    model: "openai/gpt-oss-120b",
    quirks: { maxTokens: 8192 },
  }),
  vendor(["mistral"], "MISTRAL", "https://api.mistral.ai/v1", {
    model: "mistral-medium-latest",
    quirks: { isMistral: true },
  }),
  vendor(["azure", "azure-foundry"], "AZURE_OPENAI", undefined, {
    urlVariables: ["AZURE_OPENAI_BASE_URL", "AZURE_FOUNDRY_BASE_URL"],
    keyVariables: ["AZURE_OPENAI_API_KEY", "AZURE_FOUNDRY_API_KEY"],
    adapt: azureDialect,
    quirks: { keyHeader: "api-key", usesMaxCompletionTokens: true },
  }),
  vendor(["zai", "zhipu"], "GLM", "https://api.z.ai/api/paas/v4", {
    keyVariables: ["GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"],
    model: "glm-5.3",
  }),
  vendor(["moonshot", "kimi", "kimi-coding"], "KIMI", "https://api.moonshot.ai/v1", {
    keyVariables: ["KIMI_API_KEY", "KIMI_CODING_API_KEY", "MOONSHOT_API_KEY"],
    model: "kimi-k2.7-code",
    adapt: ({ key }) => (key.startsWith("sk-kimi-") ? KIMI_CODING_PLAN : {}),
  }),
  vendor(["kimi-coding-cn"], "KIMI_CN", "https://api.moonshot.cn/v1", { model: "kimi-k2.7-code" }),
  vendor(["minimax"], "MINIMAX", "https://api.minimax.io/anthropic", { dialect: "anthropic_messages" }),
  vendor(["minimax-cn"], "MINIMAX_CN", "https://api.minimaxi.com/anthropic", { dialect: "anthropic_messages" }),
  vendor(["alibaba"], "DASHSCOPE", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
  vendor(["nvidia"], "NVIDIA", "https://integrate.api.nvidia.com/v1"),
  vendor(["ai-gateway", "vercel"], "AI_GATEWAY", "https://ai-gateway.vercel.sh/v1"),
  vendor(["opencode-zen"], "OPENCODE_ZEN", "https://opencode.ai/zen/v1", OPENCODE),
  vendor(["opencode-go"], "OPENCODE_GO", "https://opencode.ai/zen/go/v1", {
    ...OPENCODE,
    adapt: (given) =>
      /^minimax-m\d(\.[57])?$/.test(given.model) ? { dialect: "anthropic_messages" } : opencodeDialect(given),
  }),
  vendor(["kilocode", "kilo"], "KILOCODE", "https://api.kilo.ai/api/gateway"),
  vendor(["xiaomi"], "XIAOMI", "https://api.xiaomimimo.com/v1"),
  vendor(["arcee"], "ARCEEAI", "https://api.arcee.ai/api/v1"),
  vendor(["gmi"], "GMI", "https://api.gmi-serving.com/v1"),
  vendor(["ollama-cloud"], "OLLAMA", "https://ollama.com/v1"),
  vendor(["bedrock", "aws-bedrock", "amazon-bedrock"], "BEDROCK", bedrockIn(), {
    keyVariables: ["AWS_BEARER_TOKEN_BEDROCK"],
    dialect: "anthropic_messages",
    model: "anthropic.claude-opus-5-5",
    spell: (model) =>
      model.replace(/^([a-z-]+\.)?(anthropic[./])?(?=claude)/, "anthropic.").replace(/(-\d{8})?-v\d(:\d)?$/, ""),
    adapt: ({ env }) => ({ url: bedrockIn(env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined) }),
    quirks: { contextLength: 200_000 },
  }),
  vendor(["huggingface", "hf"], "HF", "https://router.huggingface.co/v1", {
    keyVariables: ["HF_TOKEN"],
    sharesKey: true,
  }),
  vendor(["ollama"], "OLLAMA", "http://127.0.0.1:11434/v1", {
    isLocal: true,
    keyVariables: [],
    quirks: { truncatesPrompts: true },
  }),
  vendor(["lmstudio", "lm-studio"], "LM", "http://127.0.0.1:1234/v1", { isLocal: true }),
  vendor(["llamacpp", "llama.cpp", "llama-cpp"], "LLAMA", "http://127.0.0.1:8080/v1", { isLocal: true }),
  vendor(["vllm"], "VLLM", "http://127.0.0.1:8000/v1", { isLocal: true }),
]

export const CUSTOM: Preset = { names: ["custom"], urlVariables: ["CUSTOM_BASE_URL"], keyVariables: [], isLocal: true }

/** Upstream's providers that work through a browser login or a cloud SDK. */
export const LOGIN_ONLY: ReadonlyArray<string> = [
  "openai-codex",
  "xai-oauth",
  "qwen-oauth",
  "minimax-oauth",
  "copilot",
  "copilot-acp",
  "vertex",
]

/** Login tokens that upstream accepts. We don't use them, but they are provider keys all the same. */
export const LOGIN_TOKEN_VARIABLES: ReadonlyArray<string> = [
  "ANTHROPIC_TOKEN",
  "ANTHROPIC_AUTH_TOKEN",
  "CLAUDE_CODE_OAUTH_TOKEN",
]
