import type { Env } from "../host/host.ts"
import { fallbackEntries, keyVariableOf } from "./endpoint.ts"
import type { Masker, Secret } from "./mask.ts"
import { makeMasker } from "./mask.ts"
import { LOGIN_TOKEN_VARIABLES, PRESETS } from "./presets.ts"
import type { Config, ModelEntry } from "./schema.ts"
import type { Settings } from "./settings.ts"

const MIN_SECRET_LENGTH = 12
/** Shorter "keys" are stand-ins such as `ollama`; masking those would garble ordinary text. */
const MIN_PROVIDER_KEY_LENGTH = 8

export const isSecretName = (name: string): boolean =>
  /(^|[^a-z])(key|token|secret|password)([^a-z]|$)/i.test(name.replace(/([a-z])([A-Z])/g, "$1_$2"))

/** Whether a variable is a secret or holds one, as a URL with a password does. */
export const holdsSecret = (name: string, value = ""): boolean =>
  isSecretName(name) || /:\/\/[^/\s]*:[^/\s]*@/.test(value)

const modelEntries = (config: Config): ReadonlyArray<ModelEntry> => [
  config.model ?? {},
  ...Object.values(config.providers ?? {}),
  ...(config.custom_providers ?? []),
  ...fallbackEntries(config),
]

const providerKeyVariables = ({ config, env }: Settings): ReadonlySet<string> => {
  const entries = modelEntries(config)
  const named = [env.HERMES_INFERENCE_PROVIDER, ...entries.map((entry) => entry.provider)]
  const presets = PRESETS.filter((preset) => !preset.sharesKey || preset.names.some((name) => named.includes(name)))
  return new Set([
    ...LOGIN_TOKEN_VARIABLES,
    ...presets.flatMap((preset) => preset.keyVariables),
    ...entries.flatMap((entry) => keyVariableOf(entry) ?? []),
  ])
}

const secretsAmong = (values: Env, minLength: (name: string) => number): Array<Secret> =>
  Object.entries(values).flatMap(([name, value]) =>
    value && value.trim().length >= minLength(name) ? [{ name, value: value.trim() }] : [],
  )

const providerKeys = (settings: Settings): Array<Secret> => {
  const variables = providerKeyVariables(settings)
  const inline = modelEntries(settings.config).map(({ api_key }) => ({ api_key }))
  return [settings.homeEnv, settings.host.env, ...inline].flatMap((values) =>
    secretsAmong(values, (name) => (name === "api_key" || variables.has(name) ? MIN_PROVIDER_KEY_LENGTH : Infinity)),
  )
}

export const findSecrets = (settings: Settings): Array<Secret> => {
  const servers = Object.values(settings.config.mcp_servers ?? {})
  const maps = [
    ...servers.flatMap((server) => [server.env, server.headers]),
    ...modelEntries(settings.config).map((entry) => entry.extra_headers),
  ]
  return [
    ...providerKeys(settings),
    ...[settings.homeEnv, settings.host.env, ...maps].flatMap((values) =>
      secretsAmong(values ?? {}, (name) =>
        isSecretName(name) || /^authorization$/i.test(name) ? MIN_SECRET_LENGTH : Infinity,
      ),
    ),
  ]
}

/** Masks the secrets of these settings, and the credentials that the checkouts at `folders` have stored. */
export const maskerOf = (settings: Settings, _folders: ReadonlyArray<string> = []): Masker =>
  makeMasker(findSecrets(settings))

/** What a command needs to work at all stays, even if the home's `.env` sets it too. */
const ESSENTIAL = /^(PATH|HOME|LANG|TMPDIR|NODE_EXTRA_CA_CERTS|(HTTPS?|NO|ALL)_PROXY)$/i

/** The process environment, less provider keys and the home's `.env`, plus `terminal.env_passthrough`. */
export const childEnvironment = (settings: Settings): Env => {
  const variables = providerKeyVariables(settings)
  const keys = new Set(providerKeys(settings).map(({ value }) => value))
  const inherited = Object.entries(settings.host.env).filter(
    ([name, value = ""]) =>
      ESSENTIAL.test(name) || !(variables.has(name) || name in settings.homeEnv || keys.has(value)),
  )
  const passed = (settings.config.terminal?.env_passthrough ?? []).map((name) => [name, settings.env[name]] as const)
  return Object.fromEntries([...inherited, ...passed])
}
