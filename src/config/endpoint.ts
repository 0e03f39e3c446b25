import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Either from "effect/Either"
import { badConfig, InitFailed } from "../domain/failure.ts"
import type { PriceTier } from "../domain/usage.ts"
import type { Env } from "../host/host.ts"
import type { Listing } from "./presets.ts"
import { CUSTOM, LOGIN_ONLY, PRESETS, type Preset, type Quirks } from "./presets.ts"
import { type ApiMode, type Config, isApiMode, type ModelEntry } from "./schema.ts"
import type { Settings } from "./settings.ts"
import { envPath } from "./settings.ts"

/** All that it takes to call one model. */
export interface Endpoint {
  readonly provider: string
  /** Empty for a local server that is to be asked what it serves. */
  readonly model: string
  readonly url: URL
  readonly key: string | undefined
  readonly dialect: ApiMode
  /** Where the catalogue may know more. */
  readonly listing: Listing | undefined
  readonly contextLength: number | undefined
  readonly maxTokens: number | undefined
  /** Empty if they are unknown. */
  readonly prices: ReadonlyArray<PriceTier>
  /** The levels of effort that the model takes, lowest first, if they are known. */
  readonly efforts?: ReadonlyArray<string>
  /** A model is taken to see unless it is known not to. */
  readonly canSee: boolean
  readonly headers: Readonly<Record<string, string>>
  readonly extraBody: Readonly<Record<string, unknown>>
  readonly quirks: Quirks
}

type Resolved<A> = Either.Either<A, InitFailed>

const DEFAULT_CONTEXT_LENGTH = 128_000

export const windowOf = ({ contextLength, quirks }: Endpoint): number =>
  contextLength ?? quirks.contextLength ?? DEFAULT_CONTEXT_LENGTH

export const isLoopback = (url: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\]|0\.0\.0\.0)$/.test(url.hostname)

const noCredentials = (message: string): Resolved<never> =>
  Either.left(new InitFailed({ reason: "credentials", message }))

const firstSet = (env: Env, names: ReadonlyArray<string>): string | undefined =>
  names.map((name) => env[name]?.trim()).find(Boolean)

/** A `.env` copied from a template holds values such as `your-key-here`. */
const presetKey = (env: Env, preset: Preset): string | undefined =>
  preset.keyVariables
    .map((name) => env[name]?.trim())
    .find((key) => key && !/^(changeme|placeholder|none|null|your[-_].*)$/i.test(key))

const urlOf = (entry: ModelEntry): string | undefined => entry.base_url ?? entry.url ?? entry.api
export const keyVariableOf = (entry: ModelEntry): string | undefined => entry.key_env ?? entry.api_key_env
const modelOf = (entry: ModelEntry): string | undefined => entry.default ?? entry.model ?? entry.default_model

/** The entry for a model at the same provider. A price and limits belong to the model that they stand beside. */
export const withModel = (entry: ModelEntry, model: string): ModelEntry => {
  const { pricing, context_length, max_tokens, ...provider } = entry
  return model === modelOf(entry) ? entry : { ...provider, default: model }
}

export const fallbackEntries = (config: Config): ReadonlyArray<ModelEntry> => [
  ...(config.fallback_providers ?? []),
  ...(config.fallback_model ?? []),
]

const namedEntry = (config: Config, provider: string): ModelEntry | undefined => {
  const isNamed = (name: string | undefined): boolean =>
    name?.toLowerCase().replaceAll(" ", "-") === provider.replace(/^custom:/, "").replaceAll(" ", "-")
  const keyed = Object.entries(config.providers ?? {}).find(([key, entry]) => isNamed(key) || isNamed(entry.name))
  return keyed?.[1] ?? config.custom_providers?.find((entry) => isNamed(entry.name))
}

const originOf = (url: string | undefined): string | undefined =>
  url !== undefined && URL.canParse(url) ? new URL(url).origin : undefined

/** The hosted vendor that owns this URL. */
const vendorAt = (url: string | undefined): Preset | undefined => {
  const origin = originOf(url)
  return PRESETS.find((preset) => !preset.isLocal && origin && `${preset.url}/`.startsWith(`${origin}/`))
}

/** A `custom` entry at a vendor's URL speaks as that vendor does, but gets neither its key nor its default model. */
const customAt = (url: string | undefined): Preset => {
  const owner = vendorAt(url)
  if (!owner) return CUSTOM
  const { dialect, quirks, names, listing = { vendor: names[0] } } = owner
  return { ...CUSTOM, dialect, quirks, listing }
}

const choosePreset = (
  provider: string,
  entry: ModelEntry,
  isNamed: boolean,
  { env, home }: Settings,
): Resolved<Preset> => {
  const byName = PRESETS.find((preset) => preset.names.includes(provider))
  if (byName) return Either.right(byName)
  if (provider === "custom" || isNamed) return Either.right(customAt(urlOf(entry)))
  if (LOGIN_ONLY.includes(provider))
    return noCredentials(`The provider "${provider}" needs an OAuth or cloud login. Choose one that takes an API key.`)
  if (provider !== "auto") {
    const known = PRESETS.map((preset) => preset.names[0]).join(", ")
    return Either.left(badConfig(`Unknown provider "${provider}". Use custom, a name under providers, or: ${known}.`))
  }
  if (urlOf(entry)) return Either.right(vendorAt(urlOf(entry)) ?? CUSTOM)
  const byKey = PRESETS.find((preset) => !preset.isLocal && !preset.sharesKey && presetKey(env, preset))
  if (byKey) return Either.right(byKey)
  if (firstSet(env, CUSTOM.urlVariables)) return Either.right(CUSTOM)
  return noCredentials(
    "No API key was found. Set OPENROUTER_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's key, " +
      `in the environment or in ${envPath(home)}.${loginHint(home.path)}`,
  )
}

const loginHint = (home: string): string =>
  existsSync(join(home, "auth.json")) ? " The OAuth login in auth.json can't be used." : ""

const chooseKey = (entry: ModelEntry, preset: Preset, { env, home }: Settings): Resolved<string | undefined> => {
  const variable = keyVariableOf(entry) ?? entry.api_key?.match(/^\$\{(?:env:)?(\w+)\}$/)?.[1]
  const key = variable ? firstSet(env, [variable]) : (entry.api_key?.trim() ?? presetKey(env, preset))
  const name = variable ?? preset.keyVariables[0]
  if (key === undefined && (variable || !preset.isLocal))
    return noCredentials(`${name} is not set. Set it in the environment or in ${envPath(home)}.${loginHint(home.path)}`)
  if (key !== undefined && /[^ -~]/.test(key))
    return noCredentials(`${name ?? "api_key"} holds a line break or a character outside ASCII. Copy the key again.`)
  return Either.right(key)
}

const chooseUrl = (entry: ModelEntry, preset: Preset, env: Env): Resolved<URL> => {
  // Upstream leaves the last vendor's base_url behind when the provider changes; the new vendor's key must not go there.
  const owner = vendorAt(urlOf(entry))
  const isStale = owner && !preset.isLocal && originOf(owner.url) !== originOf(preset.url)
  const text = (isStale ? undefined : urlOf(entry)) ?? firstSet(env, preset.urlVariables) ?? preset.url
  if (text === undefined)
    return Either.left(
      badConfig(`The provider "${preset.names[0]}" needs model.base_url or ${preset.urlVariables[0]}.`),
    )
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    return Either.left(badConfig(`The base URL of "${preset.names[0]}" must be an http:// or https:// address.`))
  // Upstream names Gemini's native API, whose Chat Completions form lies one level down.
  return Either.right(
    new URL(preset.quirks?.needsThoughtSignatures ? text.replace(/\/v1beta\/?$/, "/v1beta/openai") : text),
  )
}

const chooseHeaders = ({ default_headers, extra_headers }: ModelEntry): Resolved<Record<string, string>> => {
  const headers = Object.entries({ ...default_headers, ...extra_headers })
  const bad = headers.find(([name, value]) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(value.trim()))
  return bad
    ? Either.left(badConfig(`The header "${bad[0]}" has a line break or a character that HTTP does not allow.`))
    : Either.right(Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value.trim()])))
}

/** Resolves an entry against the presets and the environment. `unnamed` is the model for one that names none. */
export const resolveEndpoint = (given: ModelEntry, settings: Settings, unnamed?: string): Resolved<Endpoint> =>
  Either.gen(function* () {
    const { config, env } = settings
    const configured = given.provider?.toLowerCase() ?? "auto"
    const provider = configured === "auto" ? env.HERMES_INFERENCE_PROVIDER?.toLowerCase() || configured : configured
    const named = namedEntry(config, provider)
    const asked = modelOf(given) ?? (named && modelOf(named)) ?? unnamed
    const entry = { ...(named && asked && modelOf(named) ? withModel(named, asked) : named), ...given }
    const chosen = yield* choosePreset(provider, entry, named !== undefined, settings)
    const key = yield* chooseKey(entry, chosen, settings)
    const givenUrl = urlOf(entry) ?? firstSet(env, chosen.urlVariables)
    const preset = { ...chosen, ...chosen.adapt?.({ key: key ?? "", env, model: asked ?? "", url: givenUrl ?? "" }) }
    const url = yield* chooseUrl(entry, preset, env)
    const dialect =
      entry.api_mode ??
      entry.transport?.replace("openai_chat", "chat_completions") ??
      preset.dialect ??
      "chat_completions"
    if (!isApiMode(dialect))
      return yield* Either.left(badConfig("api_mode must be chat_completions, anthropic_messages or codex_responses."))
    const model = asked ?? preset.model ?? ""
    if (model === "" && !preset.isLocal)
      return yield* Either.left(badConfig(`The provider "${preset.names[0]}" has no default model. Name one with -m.`))
    const isVendorsOwn = originOf(preset.url) === url.origin
    return {
      provider: named ? provider : preset.names[0],
      // Upstream's homes spell models as OpenRouter does, such as anthropic/claude-opus-5.5.
      model: isVendorsOwn && preset.spell ? preset.spell(model) : model,
      url,
      key,
      dialect,
      listing: preset.listing ?? (preset.isLocal ? undefined : { vendor: preset.names[0] }),
      contextLength: entry.context_length || undefined,
      maxTokens: entry.max_tokens || undefined,
      prices: entry.pricing ? [{ ...entry.pricing, above: 0 }] : [],
      canSee: true,
      headers: yield* chooseHeaders(entry),
      extraBody: { ...preset.quirks?.extraBody, ...entry.extra_body },
      quirks: preset.quirks ?? {},
    }
  })
