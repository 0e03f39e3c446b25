import type { Env } from "../host/host.ts"
import { fallbackEntries, keyVariableOf } from "./endpoint.ts"
import { gitCredentials } from "./git-credentials.ts"
import type { Masker, Secret } from "./mask.ts"
import { makeMasker } from "./mask.ts"
import { LOGIN_TOKEN_VARIABLES, PRESETS } from "./presets.ts"
import type { Config, ModelEntry } from "./schema.ts"
import { mapNamed, secretsIn } from "./secret-rule.ts"
import type { Settings } from "./settings.ts"

/** Whether a variable is a secret or holds one, as a URL with a password does. */
export const holdsSecret = (name: string, value = ""): boolean => secretsIn(name, value).length > 0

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

const variablesOf = ({ homeEnv, host }: Settings): Array<[string, string | undefined]> => [
  ...Object.entries(homeEnv),
  ...Object.entries(host.env),
]

/** `key_env` can name any variable, so its value is judged as an `api_key` is. */
const providerKeys = (settings: Settings): Array<Secret> => {
  const variables = providerKeyVariables(settings)
  return [
    ...variablesOf(settings).filter(([name]) => variables.has(name)),
    ...modelEntries(settings.config).map(({ api_key }) => ["api_key", api_key] as const),
  ].flatMap(([name, text = ""]) => secretsIn("api_key", text).map((value) => ({ name, value })))
}

const findSecrets = (settings: Settings): Array<Secret> => {
  const secrets = providerKeys(settings)
  const note = (name: string, text = ""): string => {
    for (const value of secretsIn(name, text)) secrets.push({ name, value })
    return text
  }
  for (const [name, text] of variablesOf(settings)) note(name, text)
  mapNamed([modelEntries(settings.config), Object.values(settings.config.mcp_servers ?? {})], "", note)
  return secrets
}

/** Masks the secrets of these settings, and the credentials that the checkouts at `folders` have stored. */
export const maskerOf = (settings: Settings, folders: ReadonlyArray<string> = []): Masker =>
  makeMasker([...findSecrets(settings), ...gitCredentials(settings.host, folders)])

/** What a dispatcher tells its own workers. */
const FOR_THE_BOARD = /^HERMES_KANBAN_(REDIS|START)$/

/** What a command needs to work at all stays, even if the home's `.env` sets it too. */
const ESSENTIAL = /^(PATH|HOME|LANG|TMPDIR|NODE_EXTRA_CA_CERTS|(HTTPS?|NO|ALL)_PROXY)$/i

/** The process environment, less provider keys and the home's `.env`, plus `terminal.env_passthrough`. */
export const childEnvironment = (settings: Settings): Env => {
  const variables = providerKeyVariables(settings)
  const keys = providerKeys(settings)
  const isWithheld = (name: string, text: string): boolean =>
    variables.has(name) ||
    Object.hasOwn(settings.homeEnv, name) ||
    FOR_THE_BOARD.test(name) ||
    keys.some(({ value }) => text.includes(value))
  const inherited = Object.entries(settings.host.env).filter(
    ([name, value = ""]) => ESSENTIAL.test(name) || !isWithheld(name, value),
  )
  const passed = (settings.config.terminal?.env_passthrough ?? []).map((name) => [name, settings.env[name]] as const)
  return Object.fromEntries([...inherited, ...passed])
}
