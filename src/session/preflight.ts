import * as fs from "node:fs"
import { join } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Backend } from "../backend/backend.ts"
import { openBackend } from "../backend/open-backend.ts"
import { describeSettings } from "../config/describe.ts"
import { Masker } from "../config/mask.ts"
import { childEnvironment } from "../config/secrets.ts"
import { Settings } from "../config/settings.ts"
import type { Cancellation } from "../domain/cancellation.ts"
import { systemError, trying } from "../domain/errors.ts"
import type { Events, RunEvent } from "../domain/events.ts"
import type { Failure } from "../domain/failure.ts"
import { badConfig } from "../domain/failure.ts"
import { note } from "../domain/history.ts"
import { services } from "../domain/services.ts"
import { plural } from "../domain/text.ts"
import { Hooks, NO_HOOKS } from "../hooks/hooks.ts"
import { execOk } from "../host/exec.ts"
import { makePrivateFolder, realPath } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import { storePath } from "../host/home.ts"
import type { Host } from "../host/host.ts"
import type { Processes } from "../host/processes.ts"
import type { OpenModel } from "../model/open.ts"
import { ripgrepPath } from "../tools/search-files.ts"
import { Workspace } from "../workspace/workspace.ts"
import { makeWorktreeRoot } from "../workspace/worktrees/root.ts"
import { extend } from "./extensions.ts"
import { FEATURES } from "./features/features.ts"
import { instructionsFor } from "./instructions.ts"
import { outsideTurn } from "./listen.ts"
import { within } from "./open.ts"
import { Models, openModels } from "./open-models.ts"
import { chooseSkills, SkillChoice } from "./open-skills.ts"
import { openWorkspace } from "./open-workspace.ts"
import { probeWorktree } from "./open-worktree.ts"
import { SessionOptions } from "./options.ts"
import { newSessionId } from "./record/layout.ts"
import { findPast } from "./resume.ts"
import { openSessionBackend, openSessionHooks, settingsLayer } from "./services.ts"
import { newPast, StoredSession, storageFailure, storedSessionOf } from "./stored-session.ts"
import { toolkitOf } from "./toolkit.ts"

export interface Diagnosis {
  readonly name: string
  /** `fail` means that a run would not start. */
  readonly status: "ok" | "warn" | "fail"
  readonly detail: string
}

const LIVE_SECONDS = 60

const callModel = ({ service }: OpenModel): Effect.Effect<unknown, { readonly message: string }, Events> =>
  Effect.timeoutFail(
    service.complete(
      { system: "Reply with one word.", messages: [note("Say OK.")], tools: [], purpose: "summary" },
      Effect.void,
    ),
    { duration: LIVE_SECONDS * 1000, onTimeout: () => new Error(`No reply in ${LIVE_SECONDS} s.`) },
  )

const probeStorage = (home: Home): Effect.Effect<string, Failure> =>
  trying(storageFailure, () => {
    fs.rmdirSync(fs.mkdtempSync(join(makePrivateFolder(storePath(home, "sessions")), "probe-")))
    return `${storePath(home)} can be written`
  })

/** Stands in for a provider that would not open, so that what comes after it can still be tried. */
const unusable = (): Models => {
  const main = {
    provider: "",
    model: "",
    service: { complete: () => badConfig("There is no model."), contextLength: () => 0, canSee: () => false },
  }
  return { main, open: () => Effect.succeed(main) }
}

/** Opens a session's services and features one by one, as a run would, but with no record and no worktree. */
const examine = Effect.fnUntraced(function* (isLive: boolean) {
  const [options, settings] = yield* services(SessionOptions, Settings)
  const { config, home, host } = settings
  const [cwd, env] = [options.folder ?? realPath(host.cwd), childEnvironment(settings)]
  const found: Array<Diagnosis> = []

  const probe = <A, R>(
    name: string,
    work: Effect.Effect<A, { readonly message: string }, R>,
    describe: (value: A) => string | undefined,
    onFailure: Diagnosis["status"] = "fail",
  ): Effect.Effect<A | undefined, never, Exclude<R, Events | Cancellation>> => {
    const add = (status: Diagnosis["status"], detail: string | undefined): undefined =>
      void (detail && found.push({ name, status, detail }))
    const listen = (event: RunEvent): void =>
      event._tag === "Warned"
        ? add("warn", event.message)
        : event._tag === "FellBack"
          ? add("fail", event.error)
          : undefined
    return Effect.match(outsideTurn(work, listen), {
      onSuccess: (value) => add("ok", describe(value)) ?? value,
      onFailure: ({ message }) => add(onFailure, message),
    })
  }

  const oneTry = { ...settings, config: { ...config, agent: { ...config.agent, api_max_retries: 0 } } }
  const provider = Effect.tap(openModels, ({ main }) => (isLive ? callModel(main) : Effect.void))
  const models = yield* probe(
    "provider",
    Effect.provideService(provider, Settings, oneTry),
    ({ main }) => `${main.model} at ${main.provider}${isLive ? " replied" : "; add --live to call it"}`,
  )
  yield* probe("storage", probeStorage(home), String)
  if (options.resume !== undefined)
    yield* probe(
      "session",
      trying(systemError, () => findPast(options, home, cwd)),
      (past) => `${past?.id} can be resumed`,
    )
  if (config.worktree) yield* probe("worktree", probeWorktree(cwd, env), String)
  if (config.worktree && config.worktree_root) yield* probe("worktree", makeWorktreeRoot(settings), () => undefined)

  const features = Effect.gen(function* () {
    const parts = yield* Effect.forEach(Object.entries(FEATURES), ([name, feature]) =>
      probe(name, feature, ({ summary }) => summary),
    )
    const { loaded, listed } = yield* SkillChoice
    const gathered = toolkitOf(parts.filter((part) => part !== undefined))
    const toolkit = (yield* probe("agents", extend(gathered), () => undefined)) ?? gathered
    yield* probe(
      "context",
      instructionsFor(toolkit),
      ({ length }) =>
        `${plural(length, "character")} of system prompt, ${plural(loaded.length + listed.length, "skill")}`,
    )
  })
  const isolation = Effect.gen(function* () {
    const hooks = (yield* probe("hooks", openSessionHooks, () => undefined)) ?? NO_HOOKS
    for (const { event, command } of hooks.list)
      found.push({ name: "hooks", status: "ok", detail: `${event}: ${command}` })
    const backend = yield* probe(
      "isolation",
      Effect.provideService(openSessionBackend, Hooks, hooks),
      ({ remark }) => remark ?? "tools run unconfined on this machine",
    )
    if (backend) yield* Effect.provide(features, Context.add(Context.make(Backend, backend), Hooks, hooks))
  })
  const rest = isolation.pipe(
    Effect.provideServiceEffect(SkillChoice, chooseSkills),
    Effect.provideServiceEffect(Workspace, openWorkspace),
    Effect.provideService(Models, models ?? unusable()),
    Effect.provideService(StoredSession, storedSessionOf(home, "", newPast(newSessionId(), cwd))),
  )
  yield* probe("context", rest, () => undefined)

  // What a run starts without, but may come to need.
  const version = (name: string, command: string, need: string): Effect.Effect<unknown, never, Processes> =>
    probe(
      name,
      Effect.mapError(execOk({ command, args: ["--version"], cwd, env }), ({ message }) => ({
        message: `${message}. Install it: ${need}.`,
      })),
      (output) => output.toString().split("\n")[0],
      "warn",
    )
  yield* version("bash", "bash", "the terminal tool needs it")
  yield* version("git", "git", "changed_files, --worktree and --checkpoints need it")
  yield* version("ripgrep", yield* Effect.orElseSucceed(ripgrepPath, () => "rg"), "search_files needs it")
  const confined = { ...settings, config: { sandbox: { mode: "read-only" } } } as const
  const sandbox = openBackend({ cwd, env, folder: cwd, readable: [], protectedPaths: [] })
  yield* probe("sandbox", Effect.provideService(sandbox, Settings, confined), () => "--sandbox can run here", "warn")
  return (yield* Masker).deep([
    ...describeSettings(settings).map((detail): Diagnosis => ({ name: "config", status: "ok", detail })),
    ...found,
  ])
})

/** What `doctor` reports. */
export const preflight = (
  options: SessionOptions,
  isLive: boolean,
): Effect.Effect<Array<Diagnosis>, never, Host | Processes | Scope.Scope> =>
  Effect.catchAll(
    outsideTurn(within(settingsLayer({ ...options, record: undefined }), examine(isLive)), () => {}),
    ({ message }) => Effect.succeed<Array<Diagnosis>>([{ name: "config", status: "fail", detail: message }]),
  )
