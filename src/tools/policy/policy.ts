import { existsSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import * as Effect from "effect/Effect"
import { findGitRoot, isWithin, realPath } from "../../config/files.ts"
import { isTruthy } from "../../config/schema.ts"
import type { Env, Settings } from "../../config/settings.ts"
import { credentialFiles } from "../../process/credential-files.ts"
import { type Action, ToolError } from "../tool.ts"
import type { Surroundings, Verdict } from "./rules.ts"

export interface Policy {
  readonly check: (action: Action) => Effect.Effect<void, ToolError>
  readonly isOffLimits: (path: string) => boolean
}

/** Asks a person whether to go ahead. */
export type Approve = (question: string) => Effect.Effect<boolean>

export interface PolicyRequest {
  readonly settings: Settings
  readonly cwd: string
  readonly env: Env
  readonly worktree: string | undefined
  readonly yolo: boolean
  readonly approve: Approve | undefined
}

/** A seat belt against plainly destructive accidents. The sandbox is the boundary. */
export const makePolicy = ({ settings, cwd, env, worktree, yolo, approve }: PolicyRequest): Policy => {
  const { approvals, command_allowlist = [] } = settings.config
  const isLifted =
    yolo ||
    isTruthy(settings.env.HERMES_YOLO_MODE) ||
    approvals?.mode === "off" ||
    approvals?.mode === false ||
    (approvals?.single_query_mode === "approve" && !approve)
  const rules = { deny: approvals?.deny ?? [], allow: command_allowlist, appliesDefaults: !isLifted }
  let surroundings: Surroundings | undefined
  let credentials: ReadonlyArray<string> | undefined

  const isOffLimits = (path: string): boolean => {
    credentials ??= isLifted ? [] : credentialFiles(settings.home).map((each) => realPath(each))
    const real = realPath(path)
    return credentials.some((each) => isWithin(each, real))
  }

  const judgeFile = (path: string): Verdict | undefined =>
    isOffLimits(path) ? { rule: "credential_file", why: "the file holds credentials" } : undefined

  const judgeShell = async (command: string, folder: string): Promise<Verdict | undefined> => {
    const { judgeCommand } = await import("./rules.ts")
    surroundings ??= {
      cwd,
      gitRoot: findGitRoot(cwd),
      userHome: realPath(homedir()),
      hermesHome: realPath(settings.home.root),
      tempFolders: [tmpdir(), "/tmp", "/var/tmp"].map((path) => realPath(path)),
      worktree,
      env,
      realPath,
      exists: existsSync,
    }
    return judgeCommand(command, realPath(folder), rules, surroundings)
  }

  const check = Effect.fnUntraced(function* (action: Action): Effect.fn.Return<void, ToolError> {
    if (action._tag === "Opaque" || action._tag === "Inert") return
    const subject = action._tag === "Command" ? action.command : action.path
    const verdict =
      action._tag === "Command" ? yield* Effect.promise(() => judgeShell(subject, action.cwd)) : judgeFile(subject)
    if (!verdict) return
    if (approve && !verdict.isFinal && (yield* approve(`${subject}\nThis needs your approval: ${verdict.why}.`))) return
    const message = `Denied (${verdict.rule}): ${verdict.why}. Nothing was run. Don't work around this: do without it, or say that it is needed.`
    return yield* new ToolError({ message, denial: verdict.rule })
  })

  return { check, isOffLimits }
}
