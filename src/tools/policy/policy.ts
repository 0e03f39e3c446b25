import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { credentialFiles } from "../../backend/credential-files.ts"
import { isTruthy } from "../../config/schema.ts"
import type { Settings } from "../../config/settings.ts"
import type { ToolCall } from "../../domain/message.ts"
import { findGitRoot, isWithin, realPath } from "../../host/files.ts"
import type { Env } from "../../host/host.ts"
import type { Step, ToolMiddleware } from "../tool.ts"
import { ToolError } from "../tool.ts"
import type { Surroundings, Verdict } from "./rules.ts"

/** Asks a person whether a call that the policy would deny may go ahead. */
export type Approve = (call: ToolCall, question: string) => Effect.Effect<boolean>

export interface PolicyRequest {
  readonly settings: Settings
  readonly cwd: string
  readonly env: Env
  readonly worktree: string | undefined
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

/** A seat belt against plainly destructive accidents. The sandbox is the boundary. */
export const makePolicy = (request: PolicyRequest): ToolMiddleware => {
  const { settings, cwd, env, worktree, approve } = request
  const { approvals, command_allowlist = [] } = settings.config
  const rules = { deny: approvals?.deny ?? [], allow: command_allowlist, appliesDefaults: !isPolicyLifted(request) }
  let surroundings: Surroundings | undefined
  const isOffLimits = offLimits(request)

  const judgeFile = (path: string): Verdict | undefined =>
    isOffLimits(path) ? { rule: "credential_file", why: "the file holds credentials" } : undefined

  const judgeShell = async (command: string, folder: string): Promise<Verdict | undefined> => {
    const { judgeCommand } = await import("./rules.ts")
    surroundings ??= {
      cwd,
      gitRoot: findGitRoot(cwd),
      userHome: realPath(settings.host.userHome),
      hermesHome: realPath(settings.home.root),
      tempFolders: [settings.host.tempFolder, "/tmp", "/var/tmp"].map((path) => realPath(path)),
      worktree,
      env,
      realPath,
      exists: existsSync,
    }
    return judgeCommand(command, realPath(folder), rules, surroundings)
  }

  const check = Effect.fnUntraced(function* ({ call, action }: Step): Effect.fn.Return<void, ToolError> {
    if (action._tag === "Opaque" || action._tag === "Inert") return
    const subject = action._tag === "Command" ? action.command : action.path
    const verdict =
      action._tag === "Command" ? yield* Effect.promise(() => judgeShell(subject, action.cwd)) : judgeFile(subject)
    if (!verdict) return
    if (approve && !verdict.isFinal && (yield* approve(call, `${subject}\nThis needs your approval: ${verdict.why}.`)))
      return
    const message = `Denied (${verdict.rule}): ${verdict.why}. Nothing was run. Don't work around this: do without it, or say that it is needed.`
    return yield* new ToolError({ message, denial: verdict.rule })
  })

  return (step, next) => Effect.zipRight(check(step), next)
}
