import { dirname, join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { trying } from "../domain/errors.ts"
import { badConfig, type InitFailed } from "../domain/failure.ts"
import { readTextFile } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { findHome } from "../host/home.ts"
import type { Env, HostService } from "../host/host.ts"
import { Host } from "../host/host.ts"
import { decodeConfig } from "./decode.ts"
import { parseDotenv } from "./dotenv.ts"
import type { Layer } from "./layers.ts"
import { objectLayer, readLayer, stack, underFlags, withPathsFrom } from "./layers.ts"
import type { NamedFile } from "./named-files.ts"
import { type Config, isTruthy } from "./schema.ts"
import type { Override, Tree } from "./tree.ts"
import { valueAt, withOverrides } from "./tree.ts"

export interface SettingsRequest {
  readonly profile: string | undefined
  readonly ignoreUserConfig: boolean
  readonly overrides: ReadonlyArray<Override>
  /** For a command that starts no run, and so needs no gate to hold. */
  readonly startsNoRun?: boolean | undefined
  /** Over the home's `config.yaml`, in this order. */
  readonly files?: ReadonlyArray<NamedFile> | undefined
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
  /** Where `config` came from, the weakest first: the environment, the files, a program's keys, the flags. */
  readonly layers: ReadonlyArray<Layer>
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

const readHomeEnv = (home: Home, outer: Env): Effect.Effect<Env, InitFailed> =>
  trying(badConfig, () => {
    const text = readTextFile(envPath(home))
    return text === undefined ? {} : parseDotenv(text, outer)
  })

const environmentLayers = (env: Env): Array<Layer> =>
  Object.entries(ENV_DEFAULTS).flatMap(([name, key]) => (env[name] ? [flagLayer(name, [[key, env[name]]])] : []))

const flagLayer = (source: string, overrides: ReadonlyArray<Override>): Layer => {
  const tree = withOverrides({}, overrides)
  return { source, written: tree, tree }
}

const anchored = (host: HostService, folder: string, layer: Layer): Layer => ({
  ...layer,
  tree: withPathsFrom(host, folder, layer.tree),
})

const homeLayers = (host: HostService, home: Home, env: Env): Array<Layer> => {
  const text = readTextFile(configPath(home))
  return text === undefined ? [] : [anchored(host, home.path, readLayer(configPath(home), text, env))]
}

const namedLayers = (
  host: HostService,
  env: Env,
  files: ReadonlyArray<NamedFile> = [],
): Effect.Effect<Array<Layer>, InitFailed> =>
  Effect.forEach(files, (file) =>
    Effect.flatMap(
      Effect.promise(() => import("./named-files.ts")),
      ({ namedLayer }) => trying(badConfig, () => anchored(host, dirname(file.path), namedLayer(host, file, env))),
    ),
  )

/** The place whose word on a key counts. */
const sourceOf = (layers: ReadonlyArray<Layer>, key: string): string | undefined => {
  const source = layers.findLast(({ tree }) => valueAt(tree, key) !== undefined)?.source
  return source ?? (key.includes(".") ? sourceOf(layers, key.replace(/\.[^.]*$/, "")) : undefined)
}

export const loadSettings = Effect.fnUntraced(function* (
  request: SettingsRequest,
): Effect.fn.Return<Settings, InitFailed, Host> {
  const host = yield* Host
  const home = yield* findHome(request.profile)
  const homeEnv = yield* readHomeEnv(home, host.env)
  const env = { ...host.env, ...homeEnv }
  const skipsHome =
    request.ignoreUserConfig || isTruthy(env.HERMES_IGNORE_USER_CONFIG) || isTruthy(env.HERMES_SAFE_MODE)
  const { config: given, overrides } = request
  const beneathFlags = [
    ...environmentLayers(env),
    ...(skipsHome ? [] : yield* trying(badConfig, () => homeLayers(host, home, env))),
    ...(yield* namedLayers(host, env, request.files)),
    ...(given ? [yield* trying(badConfig, () => anchored(host, host.cwd, objectLayer("config", given)))] : []),
  ]
  const layers = [...beneathFlags, flagLayer("the flags", overrides)]
  const flaw = layers.find((layer) => layer.flaw)?.flaw
  if (flaw && !request.startsNoRun) return yield* badConfig(flaw)
  const config = yield* Effect.mapError(
    decodeConfig(underFlags(stack(beneathFlags.map(({ tree }) => tree)), overrides)),
    ({ key, expected }) => badConfig(`${sourceOf(layers, key) ?? "config"}: ${key} must be ${expected}.`),
  )
  return { host, home, homeEnv, env, layers, config }
})
