import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { normalize, unusedKeys } from "../config/decode.ts"
import { makePrivateFolder, storePath, tryConfig } from "../config/home.ts"
import { type Masker, makeMasker } from "../config/mask.ts"
import { childEnvironment, findSecrets } from "../config/secrets.ts"
import { configPath, loadSettings, type Settings } from "../config/settings.ts"
import { Events } from "../domain/events.ts"
import { note } from "../domain/history.ts"
import { Tally } from "../domain/tally.ts"
import { plural } from "../domain/text.ts"
import { execOk } from "../process/exec.ts"
import { type Processes, tryFiles } from "../process/processes.ts"
import { openSandbox } from "../process/sandbox.ts"
import { systemPrompt } from "../prompt/system-prompt.ts"
import { ripgrepPath } from "../tools/search-files.ts"
import { chooseToolsets } from "../tools/toolsets.ts"
import { openStore } from "../workspace/checkpoints/store.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import { findBase } from "../workspace/worktree.ts"
import { chooseSkills, injectsRules } from "./context.ts"
import { loadSchemaGate, openConfinement, startMcpServers } from "./equip.ts"
import { openModel } from "./open-model.ts"
import { checkpointFailure, worktreeFailure } from "./open-workspace.ts"
import type { RunOptions } from "./request.ts"

export interface Check {
  readonly name: string
  /** `fail` means that a run would not start. */
  readonly status: "ok" | "warn" | "fail"
  readonly detail: string
}

type Probe = Effect.Effect<string, { readonly message: string }, Processes | Events | Scope.Scope>

const LIVE_SECONDS = 60

/** The steps of a run's set-up, by the very functions that a run calls, without a session or a worktree. */
const requiredProbes = (
  options: RunOptions,
  settings: Settings,
  masker: Masker,
  isLive: boolean,
): Record<string, Probe | undefined> => {
  const { config, home } = settings
  const [cwd, env] = [options.folder, childEnvironment(settings)]
  return {
    provider: Effect.gen(function* () {
      const oneTry = { ...settings, config: { ...config, agent: { ...config.agent, api_max_retries: 0 } } }
      const { service, provider, model } = yield* openModel({ ...options, record: undefined }, oneTry, masker)
      if (!isLive) return `${model} at ${provider}; add --live to call it`
      const prompt = {
        system: "Reply with one word.",
        messages: [note("Say OK.")],
        tools: [],
        purpose: "summary",
      } as const
      yield* Effect.timeoutFail(service.complete(prompt, Effect.void), {
        duration: LIVE_SECONDS * 1000,
        onTimeout: () => new Error(`No reply in ${LIVE_SECONDS} s.`),
      })
      return `${model} at ${provider} replied`
    }),
    storage: tryFiles(() => {
      const folder = makePrivateFolder(storePath(home, "sessions"))
      fs.rmdirSync(fs.mkdtempSync(`${folder}/probe-`))
      return `${storePath(home)} can be written`
    }),
    context: Effect.gen(function* () {
      const { loaded, listed } = yield* chooseSkills(options, settings)
      const parts = {
        settings,
        cwd,
        day: "",
        isAttended: false,
        loadedSkills: loaded,
        listedSkills: listed,
        remarks: [],
      }
      const prompt = yield* tryConfig(() => systemPrompt({ ...parts, injectsRules: injectsRules(options, settings) }))
      return `${plural(prompt.length, "character")} of system prompt, ${plural(loaded.length + listed.length, "skill")}`
    }),
    isolation: Effect.map(openConfinement(settings, { cwd, env, readable: [] }), (sandbox) =>
      sandbox ? `tools run in a ${config.sandbox?.mode} sandbox` : "tools run unconfined on this machine",
    ),
    worktree: config.worktree
      ? Effect.mapBoth(findBase(cwd, withoutGitLocation(env)), {
          onFailure: worktreeFailure,
          onSuccess: ({ base }) => `starts from ${base}`,
        })
      : undefined,
    checkpoints: config.checkpoints?.enabled
      ? Effect.mapBoth(openStore(home), { onFailure: checkpointFailure, onSuccess: ({ folder }) => folder })
      : undefined,
    schema: config.agent?.output_schema
      ? Effect.as(loadSchemaGate(options, settings), "the output schema is valid")
      : undefined,
    mcp:
      config.mcp_servers &&
      Effect.map(startMcpServers(options, settings, chooseToolsets(options.toolsets, config), cwd), (tools) =>
        plural(tools.length, "tool"),
      ),
  }
}

/** What a run starts without, but may come to need. */
const optionalProbes = ({ folder: cwd }: RunOptions, settings: Settings): Record<string, Probe> => {
  const env = childEnvironment(settings)
  const version = (command: string, need: string): Probe =>
    Effect.mapBoth(execOk({ command, args: ["--version"], cwd, env }), {
      onSuccess: (output) => output.toString().split("\n")[0] ?? "",
      onFailure: ({ message }) => ({ message: `${message}. Install it: ${need}.` }),
    })
  return {
    bash: version("bash", "the terminal tool needs it"),
    git: version("git", "--worktree and --checkpoints need it"),
    ripgrep: Effect.flatMap(ripgrepPath, (path) => version(path, "search_files needs it")),
    sandbox: Effect.as(
      openSandbox({ mode: "read-only", network: false, cwd, env, home: settings.home, readable: [] }),
      "--sandbox can run here",
    ),
  }
}

export const preflight = Effect.fnUntraced(function* (
  options: RunOptions,
  isLive: boolean,
): Effect.fn.Return<Array<Check>, never, Processes | Scope.Scope> {
  const loaded = yield* Effect.either(loadSettings(options.settings))
  if (Either.isLeft(loaded)) return [{ name: "config", status: "fail", detail: loaded.left.message }]
  const settings = loaded.right
  const masker = makeMasker(findSecrets(settings))
  const unused = unusedKeys(normalize(settings.file), settings.config)
  const found =
    Object.keys(settings.file).length > 0
      ? configPath(settings.home)
      : `nothing is read from ${configPath(settings.home)}`

  const probe = (
    name: string,
    work: Probe,
    onFailure: Check["status"],
  ): Effect.Effect<Array<Check>, never, Processes | Scope.Scope> => {
    const warnings: Array<Check> = []
    const emit: Events["Type"]["emit"] = (event) => {
      if (event._tag === "Warned") warnings.push({ name, status: "warn", detail: event.message })
      if (event._tag === "FellBack") warnings.push({ name, status: "fail", detail: event.error })
    }
    return Effect.match(Effect.provideService(work, Events, { emit, delivered: Effect.void, tally: new Tally() }), {
      onSuccess: (detail): Array<Check> => [{ name, status: "ok", detail }, ...warnings],
      onFailure: ({ message }): Array<Check> => [{ name, status: onFailure, detail: message }, ...warnings],
    })
  }
  const probes = [
    ...Object.entries(requiredProbes(options, settings, masker, isLive)).flatMap(([name, work]) =>
      work ? [probe(name, work, "fail")] : [],
    ),
    ...Object.entries(optionalProbes(options, settings)).map(([name, work]) => probe(name, work, "warn")),
  ]
  const config: Check = {
    name: "config",
    status: "ok",
    detail: unused.length ? `${found}; keys that are not used: ${unused.join(", ")}` : found,
  }
  return masker.deep([config, ...(yield* Effect.all(probes, { concurrency: "unbounded" })).flat()])
})
