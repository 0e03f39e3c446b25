import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Backend } from "../backend/backend.ts"
import { openBackend } from "../backend/open-backend.ts"
import { Masker } from "../config/mask.ts"
import { isSandboxed } from "../config/schema.ts"
import { maskerOf } from "../config/secrets.ts"
import { loadSettings, Settings } from "../config/settings.ts"
import type { Events } from "../domain/events.ts"
import { learn } from "../domain/events.ts"
import type { InitFailed } from "../domain/failure.ts"
import { services } from "../domain/services.ts"
import { Hooks, NO_HOOKS } from "../hooks/hooks.ts"
import { Host } from "../host/host.ts"
import { makeProcesses, Processes } from "../host/processes.ts"
import { ripgrepPath } from "../tools/search-files.ts"
import { chooseToolsets } from "../tools/toolsets.ts"
import { Workspace } from "../workspace/workspace.ts"
import { Models, openModels } from "./open-models.ts"
import { chooseSkills, SkillChoice } from "./open-skills.ts"
import { openWorkspace } from "./open-workspace.ts"
import { isSafeMode, SessionOptions } from "./options.ts"
import { openStoredSession, StoredSession } from "./stored-session.ts"
import { sessionServices } from "./toolkit.ts"

/** Loads the settings, and finds the secrets in them. */
export const settingsLayer = (
  options: SessionOptions,
): Layer.Layer<SessionOptions | Settings | Masker, InitFailed, Host | Events> =>
  Layer.effectContext(
    Effect.gen(function* () {
      yield* learn({
        cwd: options.folder ?? (yield* Host).cwd,
        requeues: options.requeues,
        replayed: options.replay && true,
      })
      const settings = yield* loadSettings({
        profile: undefined,
        ignoreUserConfig: false,
        overrides: [],
        ...options.settings,
      })
      const { model, agent } = settings.config
      yield* learn({ model: model?.default, requeues: options.requeues || agent?.tempfail })
      return Context.make(SessionOptions, options).pipe(
        Context.add(Settings, settings),
        Context.add(Masker, maskerOf(settings, [options.folder ?? settings.host.cwd])),
      )
    }),
  )

export const openSessionHooks = Effect.gen(function* () {
  const [options, settings, { id }, { cwd, env, beforeWrite }] = yield* services(
    SessionOptions,
    Settings,
    StoredSession,
    Workspace,
  )
  if (Object.keys(settings.config.hooks ?? {}).length === 0 || isSafeMode(options, settings)) return NO_HOOKS
  const { openHooks } = yield* Effect.promise(() => import("../hooks/open-hooks.ts"))
  return yield* openHooks({ sessionId: id, cwd, env, beforeWrite, askConsent: options.askConsent })
})

export const openSessionBackend = Effect.gen(function* () {
  const [{ config }, { cwd, env }, session, skills] = yield* services(Settings, Workspace, StoredSession, SkillChoice)
  const ripgrep = isSandboxed(config) ? yield* Effect.option(ripgrepPath) : Option.none()
  const readable = [session.recordFolder, ...skills.all.roots, ...Option.toArray(ripgrep)]
  const runsCommands =
    chooseToolsets((yield* SessionOptions).toolsets, config).has("terminal") || Boolean(config.agent?.verify?.length)
  return yield* openBackend({
    runsCommands,
    cwd,
    env,
    folder: session.folder,
    readable,
    protectedPaths: (yield* Hooks).scripts,
  })
})

/**
 * Each service is opened with all those below it, and closed before they are. They make one Layer, because a Layer
 * for each would memoize what nothing shares, at a cost that shows in a short run.
 */
export const sessionLayer = Layer.scopedContext(
  sessionServices.pipe(
    Effect.provideServiceEffect(Backend, openSessionBackend),
    Effect.provideServiceEffect(Hooks, openSessionHooks),
    Effect.provideServiceEffect(SkillChoice, chooseSkills),
    Effect.provideServiceEffect(Workspace, openWorkspace),
    Effect.provideServiceEffect(Processes, makeProcesses),
    Effect.provideServiceEffect(Models, openModels),
    Effect.provideServiceEffect(StoredSession, openStoredSession),
  ),
)
