import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import { tryConfig } from "../config/home.ts"
import { makeMasker } from "../config/mask.ts"
import { findSecrets } from "../config/secrets.ts"
import { loadSettings, type Settings } from "../config/settings.ts"
import type { Events } from "../domain/events.ts"
import { type Failure, failureOf } from "../domain/failure.ts"
import type { Interrupts } from "../domain/interrupts.ts"
import { traced } from "../domain/span.ts"
import { oneLine } from "../domain/text.ts"
import { Model } from "../model/model.ts"
import type { Processes } from "../process/processes.ts"
import { systemPrompt } from "../prompt/system-prompt.ts"
import { dayOf } from "../sessions/layout.ts"
import { setRequeuedSession } from "../sessions/requeue.ts"
import { Toolbox } from "../tools/toolbox.ts"
import { type Budgets, budgetsOf, withinTime } from "../turn/budgets.ts"
import type { Answer, Gate } from "../turn/gates.ts"
import { turn } from "../turn/turn.ts"
import { chooseSkills, injectsRules } from "./context.ts"
import { equip, type Site } from "./equip.ts"
import { openModel } from "./open-model.ts"
import { openWorkspace } from "./open-workspace.ts"
import type { Report } from "./report.ts"
import type { RunRequest } from "./request.ts"
import { chooseSession, claimSession } from "./session.ts"

type Needs = Processes | Events | Interrupts | Scope.Scope

const TITLE_CHARS = 100

const promptFor = (request: RunRequest, site: Site, gates: ReadonlyArray<Gate>, canViewSkills: boolean): string => {
  const { settings, session, skills, workspace } = site
  const { mode = "off", network } = settings.config.sandbox ?? {}
  const remarks = [
    workspace.worktree && `This is a git worktree of your own, on the branch ${workspace.worktree.branch}.`,
    mode !== "off" && `Tools run in a ${mode} sandbox, ${network ? "with" : "without"} network access.`,
    request.passSessionId && `Session id: ${session.id}`,
    ...gates.map((gate) => gate.notice),
  ]
  const text = systemPrompt({
    settings,
    cwd: workspace.cwd,
    day: dayOf(session.id),
    isAttended: request.approve !== undefined,
    injectsRules: injectsRules(request, settings),
    loadedSkills: skills.loaded,
    listedSkills: canViewSkills ? skills.listed : [],
    remarks: remarks.filter((remark) => typeof remark === "string"),
  })
  return site.masker.text(text)
}

const work = Effect.fnUntraced(function* (
  request: RunRequest,
  { progress, announce }: Report,
  settings: Settings,
  budgets: Budgets,
): Effect.fn.Return<Answer, Failure, Needs> {
  const { config, home } = settings
  const { masker } = progress
  const found = yield* chooseSession(request, home, masker, progress.identity.sessionId)
  const session = { ...found, usesWorktree: found.usesWorktree || config.worktree === true }
  progress.identity = { ...progress.identity, sessionId: session.id, cwd: session.folder }

  const { service, model, provider } = yield* openModel(request, settings, masker)
  progress.identity = { ...progress.identity, model, provider }
  const skills = yield* chooseSkills(request, settings)
  const title = oneLine(masker.text(request.task.query), TITLE_CHARS)
  const record = yield* claimSession(home, session, {
    title,
    source: request.source,
    model,
    provider,
    worktree: session.usesWorktree,
  })
  progress.record = record

  const workspace = yield* openWorkspace(settings, session, (findings) => {
    progress.findings = { ...progress.findings, ...findings }
  })
  progress.identity = { ...progress.identity, cwd: workspace.cwd }
  announce()

  const site = { settings, masker, session, record, workspace, skills }
  const { toolbox, gates } = yield* equip(request, site)
  const system = yield* tryConfig(() =>
    promptFor(
      request,
      site,
      gates,
      toolbox.specs.some(({ name }) => name === "skill_view"),
    ),
  )
  const { history, opening } = session
  const plan = { system, history, opening, budgets, gates, mayCompact: config.compression?.enabled ?? true }
  const attributes = {
    "gen_ai.conversation.id": session.id,
    "gen_ai.provider.name": provider,
    "gen_ai.request.model": model,
  }
  return yield* traced(
    "invoke_agent",
    "hermes",
    Effect.zipRight(Effect.annotateCurrentSpan(attributes), turn(plan)),
  ).pipe(Effect.provideService(Model, service), Effect.provideService(Toolbox, toolbox))
})

/** Loads the settings, opens what the turn needs, and runs it. */
export const setUpAndWork = Effect.fnUntraced(function* (
  request: RunRequest,
  report: Report,
): Effect.fn.Return<Answer, Failure, Needs> {
  const { progress } = report
  const { card } = request
  const settings = yield* loadSettings(request.settings)
  progress.masker = makeMasker(findSecrets(settings))
  progress.identity = { ...progress.identity, model: settings.config.model?.default ?? "" }
  if (settings.config.agent?.tempfail) progress.findings = { ...progress.findings, requeues: true }
  const budgets = budgetsOf(settings.config, report.startedAt)
  return yield* Effect.onExit(withinTime(work(request, report, settings, budgets), budgets), (exit) => {
    const isRequeued = Exit.isFailure(exit) && failureOf(exit.cause)._tag === "RateLimited"
    const remember = (): void =>
      void (card && setRequeuedSession(settings.home, card, isRequeued ? progress.identity.sessionId : undefined))
    return Effect.ignore(Effect.try(remember))
  })
})
