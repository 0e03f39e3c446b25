import { relative } from "node:path"
import * as Effect from "effect/Effect"
import { credentialFiles } from "../../backend/credential-files.ts"
import { isTruthy } from "../../config/schema.ts"
import type { Settings } from "../../config/settings.ts"
import { trying } from "../../domain/errors.ts"
import { Events } from "../../domain/events.ts"
import type { ToolCall, ToolSpec } from "../../domain/message.ts"
import { oneLine } from "../../domain/text.ts"
import { findGitRoot, isWithin, realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Changes } from "../../workspace/changes/changes.ts"
import type { Step, ToolMiddleware, TurnServices } from "../tool.ts"
import { ToolError } from "../tool.ts"
import { Toolbox } from "../toolbox.ts"
import type { Surroundings, Verdict } from "./rules.ts"

/** Asks a person whether a call that the policy would deny may go ahead. */
export type Approve = (call: ToolCall, question: string) => Effect.Effect<boolean>

export interface PolicyRequest {
  readonly settings: Settings
  readonly cwd: string
  readonly env: Env
  readonly worktree: string | undefined
  readonly changes: Changes | undefined
  readonly yolo: boolean
  readonly approve: Approve | undefined
}

const isPolicyLifted = ({ settings, yolo, approve }: Pick<PolicyRequest, "settings" | "yolo" | "approve">): boolean => {
  const { approvals } = settings.config
  return (
    yolo ||
    isTruthy(settings.env.HERMES_YOLO_MODE) ||
    approvals?.mode === "off" ||
    approvals?.mode === false ||
    (approvals?.single_query_mode === "approve" && !approve)
  )
}

/** Tells the files that the policy keeps from the file tools. */
export const offLimits = (
  request: Pick<PolicyRequest, "settings" | "yolo" | "approve">,
): ((path: string) => boolean) => {
  const { home, host } = request.settings
  let credentials: ReadonlyArray<string> | undefined
  return (path) => {
    credentials ??= isPolicyLifted(request) ? [] : credentialFiles(home, host).map((each) => realPath(each))
    const real = realPath(path)
    return credentials.some((each) => isWithin(each, real))
  }
}

const NAMES_SHOWN = 5
const TOO_INTRICATE =
  "Not run: this command is too intricate for the policy to read. Split it up, or put it in a script."

const adviceFor = (tools: ReadonlyArray<ToolSpec>): string => {
  const wayOut = tools.find(({ name }) => name === "give_up" || name === "kanban_block")
  return `Don't work around this. If the task needs it, ${wayOut ? `call ${wayOut.name}` : "say so"}; otherwise do without.`
}

/** A seat belt against plainly destructive accidents. The sandbox is the boundary. */
export const makePolicy = (request: PolicyRequest): ToolMiddleware => {
  const { settings, cwd, env, worktree, changes, approve } = request
  const { approvals, command_allowlist = [] } = settings.config
  const rules = { deny: approvals?.deny ?? [], allow: command_allowlist, appliesDefaults: !isPolicyLifted(request) }
  const isOffLimits = offLimits(request)
  let judge: ((command: string, folder: string) => Array<Verdict>) | undefined

  const loadJudge = Effect.promise(async () => {
    const { judgeCommand } = await import("./rules.ts")
    const surroundings: Surroundings = {
      cwd,
      gitRoot: findGitRoot(cwd),
      userHome: realPath(settings.host.userHome),
      hermesHome: realPath(settings.home.root),
      tempFolders: [settings.host.tempFolder, "/tmp", "/var/tmp"].map((path) => realPath(path)),
      worktree,
      env,
      realPath,
    }
    return (command: string, folder: string) => judgeCommand(command, realPath(folder), rules, surroundings)
  })

  /** A verdict on discarding falls if all that would go is the run's own. */
  const confirmed = Effect.fnUntraced(function* (verdict: Verdict) {
    if (!verdict.discard) return verdict
    const { earlierWork } = yield* Effect.promise(() => import("../../workspace/changes/earlier-work.ts"))
    const lost = yield* Effect.orElseSucceed(
      earlierWork(verdict.discard, changes, (yield* Events).startedAt),
      () => undefined,
    )
    if (lost === undefined) return verdict
    const names = lost.slice(0, NAMES_SHOWN).map((path) => (path.startsWith("/") ? relative(cwd, path) : path))
    const rest = lost.length > NAMES_SHOWN ? " and more" : ""
    const why = `it discards uncommitted work from before this run, in ${oneLine(names.join(", "), 400)}${rest}`
    return lost.length === 0 ? undefined : { ...verdict, why }
  })

  const judgeShell = Effect.fnUntraced(function* (command: string, folder: string) {
    if (!rules.appliesDefaults && rules.deny.length === 0) return undefined
    const judgeLine = judge ?? (yield* loadJudge)
    judge = judgeLine
    const verdicts = yield* trying(
      () => new ToolError({ message: TOO_INTRICATE }),
      () => judgeLine(command, folder),
    )
    for (const each of verdicts) {
      const verdict = yield* confirmed(each)
      if (verdict) return verdict
    }
    return undefined
  })

  const judgeFile = (path: string): Verdict | undefined =>
    isOffLimits(path) ? { rule: "credential_file", why: "the file holds credentials" } : undefined

  const check = Effect.fnUntraced(function* ({ call, action }: Step): Effect.fn.Return<void, ToolError, TurnServices> {
    if (action._tag === "Opaque" || action._tag === "Inert") return
    const subject = action._tag === "Command" ? action.command : action.path
    const verdict = action._tag === "Command" ? yield* judgeShell(subject, action.cwd) : judgeFile(subject)
    if (!verdict) return
    if (approve && !verdict.isFinal && (yield* approve(call, `${subject}\nThis needs your approval: ${verdict.why}.`)))
      return
    const message = `Denied (${verdict.rule}): ${verdict.why}. Nothing was run. ${adviceFor((yield* Toolbox).specs)}`
    return yield* new ToolError({ message, denial: verdict.rule })
  })

  return (step, next) => Effect.zipRight(check(step), next)
}
