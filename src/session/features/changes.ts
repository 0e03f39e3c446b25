import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { services } from "../../domain/services.ts"
import { oneLine, plural } from "../../domain/text.ts"
import type { ToolMiddleware } from "../../tools/tool.ts"
import type { Look } from "../../workspace/changes/survey.ts"
import { Workspace } from "../../workspace/workspace.ts"
import { SessionOptions } from "../options.ts"
import { StoredSession } from "../stored-session.ts"
import type { Briefing, Feature } from "../toolkit.ts"

const FILES_SHOWN = 20

/** In the manner of `git status --short`, with tracked files first. */
const describe = ({ shadow: { root, origin }, dirty }: Look, cwd: string): string => {
  const place = origin?.branch === undefined ? "a detached HEAD" : `the branch ${oneLine(origin.branch, 200)}`
  const where = `Git: on ${place}${origin?.head ? "" : ", before the first commit"}`
  if (dirty.length === 0) return `${where}, with no uncommitted changes.`
  const lines = dirty
    .slice(0, FILES_SHOWN)
    .map(({ code, name }) => `${code.replaceAll(".", " ")} ${oneLine(relative(cwd, join(root, name)), 200)}`)
  const rest = dirty.length > FILES_SHOWN ? [`and ${plural(dirty.length - FILES_SHOWN, "more file")}`] : []
  return [`${where}, with these uncommitted changes:`, ...lines, ...rest].join("\n")
}

/** Has the starting state recorded before the first step that may write, and tells the model what it is. */
export const changesFeature: Feature = Effect.gen(function* () {
  const [{ card }, { history }, { cwd, changes, beforeWrite }] = yield* services(
    SessionOptions,
    StoredSession,
    Workspace,
  )
  if (!changes) return {}
  let hasWritten = false

  const record: ToolMiddleware = ({ action }, next) => {
    if (action._tag === "Read" || action._tag === "Inert") return next
    hasWritten = true
    return Effect.zipRight(beforeWrite, next)
  }

  const brief: Briefing = Effect.fnUntraced(function* () {
    // An earlier attempt's work counts even if this one writes nothing, and so does what a background command writes.
    if (card !== undefined || hasWritten) yield* beforeWrite
    if (!changes.isRepository || history.messages.length > 0) return undefined
    return yield* Effect.match(changes.look, { onSuccess: (look) => describe(look, cwd), onFailure: () => undefined })
  })

  return { recorders: [record], briefings: [brief] }
})
