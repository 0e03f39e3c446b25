import * as Effect from "effect/Effect"
import { Masker } from "../../config/mask.ts"
import { Settings } from "../../config/settings.ts"
import { systemError, trying } from "../../domain/errors.ts"
import { services } from "../../domain/services.ts"
import { oneLine, plural } from "../../domain/text.ts"
import type { Result } from "../../domain/wire.ts"
import { newSessionId } from "../../session/record/layout.ts"
import { StoredSession } from "../../session/stored-session.ts"
import type { SessionServices } from "../../session/toolkit.ts"
import { formatCost, table } from "../../sinks/style.ts"
import { Workspace } from "../../workspace/workspace.ts"

export interface Said {
  readonly lines: ReadonlyArray<string>
  /** What the model must be told with the next message. */
  readonly news?: string | undefined
}

interface SlashCommand {
  readonly summary: string
  readonly run: (results: ReadonlyArray<Result>) => Effect.Effect<Said, { readonly message: string }, SessionServices>
}

const undoTurn = Effect.gen(function* () {
  const [settings, { id }] = yield* services(Settings, StoredSession)
  if (!settings.config.checkpoints?.enabled)
    return { lines: ["There are no checkpoints here. Start with --checkpoints."] }
  const { describeUndo, lastTurnCheckpoint, undo } = yield* Effect.promise(
    () => import("../../workspace/checkpoints/undo.ts"),
  )
  const checkpoint = yield* trying(systemError, () => lastTurnCheckpoint(settings.home, id))
  if (checkpoint === undefined) return { lines: ["There is nothing to undo."] }
  const undoId = `restore_${newSessionId()}`
  const undone = yield* undo(settings, checkpoint, { force: false, undoId, isFromSession: true })
  return {
    lines: describeUndo(undone, undoId),
    news: `I undid your changes to: ${oneLine(undone.paths.join(", "), 2000)}`,
  }
})

const showDiff = Effect.gen(function* () {
  const [workspace, masker] = yield* services(Workspace, Masker)
  const diff = yield* workspace.sessionDiff
  if (!diff) return { lines: [diff === undefined ? "This is no git repository." : "Nothing has changed."] }
  return { lines: [masker.text(diff).trimEnd()] }
})

const costOfAll = (results: ReadonlyArray<Result>): string => {
  const tokens = results.reduce((sum, { tokens }) => sum + tokens.total, 0)
  const cost = results.reduce((sum, { cost_usd, turns }) => sum + (cost_usd ?? (turns === 0 ? 0 : Number.NaN)), 0)
  return `${plural(results.length, "message")} · ${plural(tokens, "token")} · ${Number.isNaN(cost) ? "no price is known" : formatCost(cost)}`
}

export const LEAVE = /^\/(exit|quit)$/i

const COMMANDS: Readonly<Record<string, SlashCommand>> = {
  "/help": {
    summary: "Show this list",
    run: () =>
      Effect.succeed({
        lines: table([
          ...Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]),
          ["/exit", "Leave; so does Ctrl-D"],
        ]),
      }),
  },
  "/undo": { summary: "Take back the changes of the last message that made any", run: () => undoTurn },
  "/diff": { summary: "Show what this session has changed", run: () => showDiff },
  "/cost": {
    summary: "Show the tokens and the cost since you started",
    run: (results) => Effect.succeed({ lines: [costOfAll(results)] }),
  },
}

/** A lone word after a slash is meant as a command, even a mistyped one. A message may still begin with a path. */
export const slashCommand = (
  message: string,
  results: ReadonlyArray<Result>,
): Effect.Effect<Said, never, SessionServices> | undefined => {
  if (!/^\/[a-z]+$/i.test(message)) return undefined
  const said =
    COMMANDS[message.toLowerCase()]?.run(results) ??
    Effect.succeed({ lines: [`There is no command ${message}. See /help.`] })
  return Effect.catchAll(said, (error) => Effect.succeed({ lines: [error.message] }))
}
