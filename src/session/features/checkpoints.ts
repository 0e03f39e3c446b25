import { relative } from "node:path"
import * as Effect from "effect/Effect"
import { Masker } from "../../config/mask.ts"
import { Settings } from "../../config/settings.ts"
import { learn } from "../../domain/events.ts"
import { badConfig } from "../../domain/failure.ts"
import { services } from "../../domain/services.ts"
import { oneLine } from "../../domain/text.ts"
import { findGitRoot } from "../../host/files.ts"
import type { ToolMiddleware } from "../../tools/tool.ts"
import { ToolError } from "../../tools/tool.ts"
import type { Checkpoints } from "../../workspace/checkpoints/recorder.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { StoredSession } from "../stored-session.ts"
import type { Feature } from "../toolkit.ts"

export const checkpointsFeature: Feature = Effect.gen(function* () {
  const [settings, { id, owner }, { cwd }, masker] = yield* services(Settings, StoredSession, Workspace, Masker)
  if (!settings.config.checkpoints?.enabled) return {}
  const [{ openCheckpoints }, { storeFolder }] = yield* Effect.promise(() =>
    Promise.all([import("../../workspace/checkpoints/recorder.ts"), import("../../workspace/checkpoints/store.ts")]),
  )
  let changedFiles: Checkpoints["changedFiles"] = () => undefined
  // In a repository the workspace reports the changes. Added first, it runs last, when the checkpoints have seen everything.
  const reportOnClose = findGitRoot(cwd)
    ? Effect.void
    : Effect.addFinalizer(() => learn({ changed_files: changedFiles()?.map((path) => relative(cwd, path)) }))
  yield* reportOnClose
  const checkpoints = yield* Effect.mapError(openCheckpoints(settings, id, owner, cwd), ({ message }) =>
    badConfig(`Can't open the checkpoint store: ${message}.`),
  )
  changedFiles = checkpoints.changedFiles
  const record: ToolMiddleware = ({ call, action }, next) => {
    if (action._tag === "Read" || action._tag === "Inert") return next
    const file = action._tag === "Write" ? action.path : undefined
    const label = oneLine(masker.text(`${call.name} ${action._tag === "Command" ? action.command : (file ?? "")}`), 200)
    return Effect.flatten(
      Effect.mapError(
        checkpoints.around(label, file, Effect.either(next)),
        ({ message }) => new ToolError({ message: `Not run, because the checkpoint before it failed: ${message}` }),
      ),
    )
  }
  const turn = Effect.as(Effect.zipRight(reportOnClose, checkpoints.turn), undefined)
  return { recorders: [record], briefings: [() => turn], summary: storeFolder(settings.home) }
})
