import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { isRecord } from "effect/Predicate"
import { trying } from "../domain/errors.ts"
import { badConfig, type InitFailed } from "../domain/failure.ts"
import { mapStrings } from "../domain/json.ts"
import { readTextFile } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { findHome } from "../host/home.ts"
import type { Env, HostService } from "../host/host.ts"
import { Host } from "../host/host.ts"
import { decodeConfig, misspelledKey, type Override, type Tree, withOverrides } from "./decode.ts"
import { type Config, isTruthy } from "./schema.ts"
import { parseYaml } from "./yaml.ts"

export interface SettingsRequest {
  readonly profile: string | undefined
  readonly ignoreUserConfig: boolean
  readonly overrides: ReadonlyArray<Override>
  /** Config keys from a program, which beat the files'. */
  readonly config?: Tree | undefined
}

export interface Settings {
  readonly host: HostService
  readonly home: Home
  /** The home's `.env`. */
  readonly homeEnv: Env
  /** The process environment with the home's `.env` over it. */
  readonly env: Env
  /** `config.yaml` as written. */
  readonly file: Tree
  /** Flags over `config.yaml` over the environment. */
  readonly config: Config
}

export const Settings = Context.GenericTag<Settings>("Settings")

export const configPath = (home: Home): string => join(home.path, "config.yaml")
export const envPath = (home: Home): string => join(home.path, ".env")

const ENV_DEFAULTS = {
  HERMES_MAX_ITERATIONS: "agent.max_turns",
  TERMINAL_TIMEOUT: "terminal.timeout",
  TERMINAL_ENV: "terminal.backend",
}

/** Not `util.parseEnv`: on Node 20 it loses the variable after a line of blanks, or one with no `=`. */
const readHomeEnv = (home: Home): Effect.Effect<Env, InitFailed> =>
  Effect.flatMap(
    trying(badConfig, () => readTextFile(envPath(home))),
    (text) =>
      text === undefined ? Effect.succeed({}) : Effect.promise(async () => (await import("dotenv")).parse(text)),
  )

const readConfigFile = (home: Home): Tree => {
  const path = configPath(home)
  const text = readTextFile(path)
  const tree: unknown = text === undefined ? {} : (parseYaml(text, path).toJS() ?? {})
  if (!isRecord(tree)) throw new Error(`${path} must be a map of keys.`)
  return tree
}

const expandVariables = (tree: Tree, env: Env): Tree =>
  mapStrings(tree, (text) => text.replace(/\$\{(?:env:)?(\w+)\}/g, (whole, name: string) => env[name] ?? whole))

export const valueAt = (tree: unknown, key: string): unknown =>
  key.split(".").reduce((branch, part) => (isRecord(branch) ? branch[part] : undefined), tree)

/** A URL, key and model in the file belong to the file's provider: they must not follow `--provider` to another. */
const forProvider = (tree: Tree, overrides: ReadonlyArray<Override>): Tree => {
  const chosen = overrides.findLast(([key]) => key === "model.provider")?.[1]
  const configured = valueAt(tree, "model.provider") ?? (valueAt(tree, "model.base_url") ? "custom" : chosen)
  const isSame =
    chosen === undefined || chosen === "auto" || String(chosen).toLowerCase() === String(configured).toLowerCase()
  return isSame || (configured === "auto" && !valueAt(tree, "model.base_url")) ? tree : { ...tree, model: {} }
}

const overridesIn = (tree: Tree): Array<Override> =>
  Object.entries(tree).flatMap(
    ([key, value]): Array<Override> =>
      isRecord(value) ? overridesIn(value).map(([inner, item]) => [`${key}.${inner}`, item]) : [[key, value]],
  )

export const loadSettings = Effect.fnUntraced(function* (
  request: SettingsRequest,
): Effect.fn.Return<Settings, InitFailed, Host> {
  const host = yield* Host
  const home = yield* findHome(request.profile)
  const homeEnv = yield* readHomeEnv(home)
  const env = { ...host.env, ...homeEnv }
  const skipsFile =
    request.ignoreUserConfig || isTruthy(env.HERMES_IGNORE_USER_CONFIG) || isTruthy(env.HERMES_SAFE_MODE)
  const file = skipsFile ? {} : yield* trying(badConfig, () => readConfigFile(home))
  const expanded = withOverrides(yield* trying(badConfig, () => expandVariables(file, env)), [])
  const fromEnv = Object.entries(ENV_DEFAULTS).filter(
    ([name, key]) => env[name] && valueAt(expanded, key) === undefined,
  )
  const overrides = [
    ...fromEnv.map(([name, key]): Override => [key, env[name]]),
    ...overridesIn(request.config ?? {}),
    ...request.overrides,
  ]
  const config = yield* Effect.mapError(
    decodeConfig(withOverrides(forProvider(expanded, overrides), overrides)),
    ({ key, expected }) =>
      badConfig(`${fromEnv.find((entry) => entry[1] === key)?.[0] ?? configPath(home)}: ${key} must be ${expected}.`),
  )
  const misspelled = misspelledKey(expanded, config)
  if (misspelled) return yield* badConfig(`${configPath(home)}: write "${misspelled.written}" as ${misspelled.key}.`)
  return { host, home, homeEnv, env, file, config }
})
